import json

import pytest

from tests.readers.helpers import calls, lines, read
from tests.readers.samples import OPENAI_CHAT, START, TAU, TAU2

ASKED, ANSWERED = OPENAI_CHAT[1], OPENAI_CHAT[-1]
FAILURE, ARGUMENTS = "Error: fully booked", {"party": 2}
CALL = {"name": "book", "arguments": json.dumps(ARGUMENTS)}
ANTHROPIC_RESULT = {"type": "tool_result", "tool_use_id": "c1", "is_error": True}
DIALECTS = {
    "openai": OPENAI_CHAT[2:4],
    "function_call": [
        {"role": "assistant", "content": None, "function_call": CALL},
        {"role": "function", "name": "book", "content": FAILURE},
    ],
    "responses": [
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "id": "fc1", "call_id": "c1", "status": "completed", **CALL},
        {"type": "function_call_output", "call_id": "c1", "output": FAILURE},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "book", "input": ARGUMENTS}],
        },
        {
            "role": "user",
            "content": [ANTHROPIC_RESULT | {"content": [{"type": "text", "text": FAILURE}]}],
        },
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"name": "book", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": {"response": {"error": FAILURE}}}]},
    ],
    "langchain": [
        {"type": "ai", "data": {"tool_calls": [{"id": "c1", "name": "book", "args": ARGUMENTS}]}},
        {"type": "tool", "data": {"tool_call_id": "c1", "content": FAILURE, "status": "error"}},
    ],
}


def calling(*call_ids):
    listed = [{"id": call_id, "function": {"name": "book"}} for call_id in call_ids]
    return {"role": "assistant", "tool_calls": listed}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("wrap", [list, lambda m: {"messages": m}, lambda m: lines(*m)])
def test_every_dialect_gives_the_same_steps(read_one, dialect, wrap):
    trace = read_one(wrap([ASKED, *DIALECTS[dialect], ANSWERED]))
    call, reply = trace.steps
    assert (trace.goal, trace.success_score, trace.created_at) == ("Book a table", None, 0)
    assert (call.tool_name, call.status, call.error_detail) == ("book", "error", FAILURE)
    assert (json.loads(call.input_summary), call.parent_id) == (ARGUMENTS, None)
    assert (reply.kind, reply.output_summary) == ("model", "Sorry, it is full.")


@pytest.mark.parametrize("layout", [lambda both: lines(*both), list])
def test_each_list_of_messages_is_a_trace(write, layout):
    traces, _ = read(write(layout([OPENAI_CHAT, [ASKED, ANSWERED]])))
    assert [len(trace.steps) for trace in traces] == [2, 1]


def test_a_logged_request_and_response_are_one_conversation(read_one):
    trace = read_one({"model": "small", "messages": [ASKED], "choices": [{"message": ANSWERED}]})
    assert (trace.model_used, len(trace.steps)) == ("small", 1)


def test_a_reused_call_id_pairs_with_the_latest_open_call(read_one):
    trace = read_one(
        [calling("c"), calling("c"), result("c", FAILURE), calling("c"), result("c", "")]
    )
    assert [step.status for step in trace.steps] == ["skipped", "error", "success"]


@pytest.mark.parametrize(
    ("content", "failed"),
    [
        ("ValueError: no", True),
        ('{"error": "no"}', True),
        ('{"content": [{"type": "text", "text": "no"}], "isError": true}', True),
        ('{"error": null, "rows": 3}', False),
        ("Errors found: 0", False),
    ],
)
def test_a_result_without_a_flag_is_judged_by_its_text(read_one, content, failed):
    assert read_one([calling("c"), result("c", content)]).steps[0].failed == failed


def test_tau_trials_are_apart_and_the_answer_key_is_not_read(write):
    (first, second), _ = read(write([TAU, TAU | {"trial": 1}]))
    assert first.trace_id != second.trace_id
    assert (first.session_id, first.success_score) == ("", 0)
    assert "ANSWER KEY" not in repr(first)


def test_tau2_shows_a_cut_off_and_does_not_blame_the_agent_for_the_user(read_one):
    trace = read_one(TAU2)
    assert (trace.goal, trace.model_used, trace.created_at) == ("No signal", "small", START)
    assert [step.tool_name for step in calls(trace)] == ["user: reboot", "look"]
    assert trace.failed_steps == [trace.steps[-1]]
    assert trace.steps[-1].error_detail == "The run was cut off: max steps"


def test_calls_are_kept_whatever_their_speaker_is_called(read_one):
    assert read_one([ASKED, calling("c") | {"role": "concierge"}]).tool_sequence == ["book"]
