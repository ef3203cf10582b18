from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rootward.diagnosis.traits import traits_of
from rootward.model.diagnosis import Trait
from rootward.model.trace import Step, Trace


def call(tool, given="{}", result="done", **fields):
    return Step(tool, input_summary=given, output_summary=result, **fields)


def trace(*steps, **fields):
    return Trace("t", steps=tuple(call(s) if isinstance(s, str) else s for s in steps), **fields)


def tools(traits, kind):
    return {trait.tool_name for trait in traits if trait.kind == kind}


def test_tools_ending_and_model():
    (traits,) = traits_of([trace("a", "b", call("llm", kind="model"), model_used="small")])
    assert {(trait.kind, trait.tool_name) for trait in traits} == {
        ("used", "a"),
        ("used", "b"),
        ("ended", "b"),
        ("model", "small"),
    }


def test_ending_in_an_error_is_left_to_root_causes():
    (traits,) = traits_of([trace("a", call("b", status="error"))])
    assert tools(traits, "ended") == set()


def test_a_usual_lookup_is_missed_when_it_is_absent_or_late():
    *usual, absent, late = traits_of(
        [*[trace("get_user", "book")] * 8, trace("book"), trace("book", "get_user")]
    )
    missed = Trait("no_lookup", "book", "called without get_user first", "get_user")
    assert missed in absent & late
    assert not any(tools(traits, "no_lookup") for traits in usual)


def test_a_rare_order_is_not_usual():
    sample = [*[trace("get_user", "book")] * 3, *[trace("book")] * 7]
    assert not any(tools(traits, "no_lookup") for traits in traits_of(sample))


def test_only_a_call_known_to_be_identical_is_repeated():
    (traits,) = traits_of(
        [
            trace(
                *(call("same"), call("other", "1"), call("same"), call("other", "2")),
                *(call("retry", status="error"), call("retry")),
                *(call("unrecorded", ""), call("unrecorded", "")),
            )
        ]
    )
    assert tools(traits, "repeated") == {"same"}


def test_empty_results():
    results = {"list": " [] ", "blank": "", "words": "No results found", "zero": "0", "full": "[1]"}
    steps = [call(tool, result=result) for tool, result in results.items()]
    (traits,) = traits_of([trace(*steps, call("unrecorded", "", ""))])
    assert tools(traits, "empty") == {"list", "blank", "words"}


@given(st.lists(st.tuples(st.text("abc", max_size=4), st.booleans()), max_size=20))
def test_traits_depend_on_neither_outcomes_nor_the_samples_order(runs):
    sample = [trace(*called, success_score=float(passed)) for called, passed in runs]
    unscored = [replace(one, success_score=None) for one in reversed(sample)]
    assert traits_of(sample) == traits_of(unscored)[::-1]
