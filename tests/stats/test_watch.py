import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.errors import InputError
from rootward.stats import MAX_SESSIONS, MIN_BASELINE, MIN_SESSIONS, watch_outcomes


def evenly(rate, n):
    """Outcomes at this rate, with the failures spread out."""
    return [round((i + 1) * rate) > round(i * rate) for i in range(n)]


BASELINE = evenly(0.8, 300)


def test_a_collapse_is_rolled_back_at_the_fifth_session_and_no_sooner():
    assert watch_outcomes(BASELINE, [False] * 4).verdict == "watching"
    watch = watch_outcomes(BASELINE, [False] * 5 + [True] * 100)
    assert (watch.verdict, watch.sessions) == ("roll_back", 5)
    assert (watch.before_rate, watch.after_rate) == (0.8, 0.0)
    assert watch.low < -0.8 < watch.high < 0
    assert "from 80% to 0% in 5 sessions" in watch.reason


def test_an_unlucky_start_fools_only_the_plain_threshold():
    after = [False, True, False, True, True, *evenly(0.85, 195)]
    assert watch_outcomes(BASELINE, after).verdict == "keep"
    plain = watch_outcomes(BASELINE, after, rule="threshold")
    assert (plain.verdict, plain.sessions) == ("roll_back", 5)


def test_a_drop_that_is_real_but_within_the_threshold_is_kept():
    assert watch_outcomes([True] * 1000, evenly(0.95, 200), threshold=0.15).verdict == "keep"


@pytest.mark.parametrize(("successes", "verdict"), [(140, "keep"), (139, "roll_back")])
def test_at_the_last_look_the_threshold_alone_decides(successes, verdict):
    watch = watch_outcomes(evenly(0.8, 20), evenly(successes / 200, 200) + [False] * 50)
    assert (watch.verdict, watch.sessions) == (verdict, MAX_SESSIONS)
    assert "by the limit alone" in watch.reason


@pytest.mark.parametrize("rule", ["sequential", "threshold"])
@pytest.mark.parametrize("n", [0, MIN_BASELINE - 1])
def test_without_a_baseline_there_is_never_a_verdict(n, rule):
    watch = watch_outcomes([True] * n, [False] * 500, rule=rule)
    assert (watch.verdict, watch.sessions, watch.after_rate) == ("watching", 500, 0.0)
    assert watch.before_rate == (1.0 if n else None)
    assert "no usable baseline" in watch.reason


def test_before_any_session_there_is_no_rate_to_show():
    watch = watch_outcomes(BASELINE, [])
    assert (watch.verdict, watch.sessions) == ("watching", 0)
    assert watch.after_rate is watch.low is watch.high is None


def test_baselines_at_the_extremes():
    assert watch_outcomes([True] * 300, [False] + [True] * 199).verdict == "keep"
    assert watch_outcomes([True] * MIN_BASELINE, [False] * 5).verdict == "roll_back"
    assert watch_outcomes([False] * 300, [False] * 200).verdict == "keep"
    mended = watch_outcomes([False] * 30, [True] * 200)
    assert (mended.verdict, mended.sessions) == ("keep", MIN_SESSIONS)


@given(
    st.lists(st.booleans(), min_size=MIN_BASELINE, max_size=100),
    st.lists(st.booleans(), min_size=MAX_SESSIONS, max_size=MAX_SESSIONS),
    st.floats(0.01, 0.5),
    st.sampled_from(["sequential", "threshold"]),
)
def test_a_verdict_falls_once_however_the_sessions_are_batched(before, after, threshold, rule):
    def watch(n):
        return watch_outcomes(before, after[:n], threshold=threshold, rule=rule)

    final = watch(MAX_SESSIONS)
    assert final.verdict != "watching"
    assert watch(final.sessions) == final
    assert watch(final.sessions - 1).verdict == "watching"
    assert (final.verdict == "roll_back") == (
        final.before_rate - final.after_rate > threshold + 1e-9
    )


def test_numpy_arrays_give_the_same_result():
    after = evenly(0.5, 60)
    assert watch_outcomes(np.array(BASELINE), np.array(after)) == watch_outcomes(BASELINE, after)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"after": [True, 0.3]}, "after outcome 2 is 0.3"),
        ({"before": [float("nan")]}, "before outcome 1 is nan"),
        ({"threshold": 10}, "threshold is 10"),
        ({"rule": "eager"}, "one of sequential, threshold"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        watch_outcomes(**{"before": BASELINE, "after": []} | arguments)
