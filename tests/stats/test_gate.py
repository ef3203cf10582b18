import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.errors import InputError
from rootward.stats import MIN_CASES, decide_deploy, provable_gain

scores = st.floats(0, 1)
paired_scores = st.lists(st.tuples(scores, scores), min_size=1, max_size=40)


def gate(differences, growth=0.0, **settings):
    return decide_deploy(
        [0.5] * len(differences), [0.5 + d for d in differences], growth, **settings
    )


def test_a_clear_gain_ships():
    result = gate([0.2, 0.3, 0.0, -0.1, 0.2] * 6)
    assert (result.decision, result.verdict, result.more_cases) == ("deploy", "better", None)
    assert (result.n_wins, result.n_losses, result.n_ties) == (18, 6, 6)
    assert result.mean == pytest.approx(0.12)
    assert result.reason.startswith("better (+12.0 points; 90% interval +")


def test_a_clear_loss_is_called_worse():
    result = gate([-0.2, -0.1] * 15)
    assert (result.decision, result.verdict, result.more_cases) == ("reject", "worse", None)


@pytest.mark.parametrize(
    ("growth", "rule", "threshold", "required"),
    [
        (-0.5, "non_inferiority", -0.05, 0),
        (900 / 1000 - 1, "non_inferiority", -0.05, 0),  # a hair above -0.1 as a float
        (-0.09, "dual_check", 0, 0),
        (0.2, "dual_check", 0, 0),
        (0.7, "dual_check", 0, 0.15),
    ],
)
def test_growth_picks_the_rule_and_its_price(growth, rule, threshold, required):
    result = gate([0.1] * 30, growth)
    assert (result.rule, result.threshold) == (rule, threshold)
    assert result.required_improvement == pytest.approx(required)


def test_a_gain_must_pay_for_growth():
    assert gate([0.15] * 30, growth=0.7).decision == "deploy"
    short = gate([0.14] * 30, growth=0.7)
    assert (short.decision, short.verdict, short.more_cases) == ("reject", "better", None)
    assert "grew 70% must gain 15.0 points" in short.reason


@pytest.mark.parametrize(
    ("rule", "decision"),
    [("dual_check", "reject"), ("non_inferiority", "deploy"), ("no_regression", "deploy")],
)
@pytest.mark.parametrize("pair", [(0.3, 0.3), (0.3, 0.1 + 0.2), (0.1 + 0.2, 0.3)])
def test_ties_are_not_worse_and_never_better(pair, rule, decision):
    result = decide_deploy([pair[0]] * 30, [pair[1]] * 30, rule=rule)
    assert (result.decision, result.verdict, result.n_ties) == (decision, "not_worse", 30)
    assert result.histogram == [(0.0, 2000)]


def test_a_loss_within_the_tolerance_is_not_worse_for_shorter_text():
    shorter, same = gate([-0.02] * 200, growth=-0.3), gate([-0.02] * 200)
    assert (shorter.decision, shorter.verdict) == ("deploy", "not_worse")
    assert (same.decision, same.verdict) == ("reject", "worse")
    assert gate([-0.02] * 200, growth=-0.3, tolerance=0.01).decision == "reject"


def test_no_regression_ships_on_the_mean_and_admits_that_it_cannot_tell():
    result = gate([0.4, -0.3, -0.1] * 4, rule="no_regression")
    assert (result.decision, result.verdict) == ("deploy", "cannot_tell")
    assert result.reason.startswith("ships because its mean did not fall, but cannot tell")
    assert gate([0.4, -0.3, -0.11] * 4, rule="no_regression").decision == "reject"


@pytest.mark.parametrize("n", range(1, MIN_CASES))
@pytest.mark.parametrize("growth", [0.0, -0.5])
def test_a_handful_of_cases_proves_nothing(n, growth):
    result = decide_deploy([0] * n, [1] * n, growth)
    assert (result.decision, result.verdict) == ("reject", "cannot_tell")
    assert n + result.more_cases >= MIN_CASES


@pytest.mark.parametrize(
    ("pattern", "growth"),
    [([0.35, -0.3, 0.15, -0.05], 0), ([0.03, 0.01], 0), ([0.1, -0.14], -0.3), ([0.3, -0.4], 0)],
)
def test_the_cases_asked_for_are_about_what_it_takes(pattern, growth):
    def with_cases(n):
        return gate(pattern * round(n / len(pattern)), growth)

    asked = with_cases(16)
    assert f"about {asked.more_cases} more cases needed" in asked.reason
    assert with_cases(1.3 * (16 + asked.more_cases)).more_cases is None
    assert with_cases(0.7 * (16 + asked.more_cases)).more_cases


def test_a_large_holdout_gets_the_textbook_interval():
    differences = np.random.default_rng(0).normal(0.02, 0.1, 3000).clip(-0.5, 0.5)
    result = gate(differences)
    margin = 1.645 * differences.std() / 3000**0.5
    assert result.mean - result.lower_bound == pytest.approx(margin, rel=0.15)
    assert result.upper_bound - result.mean == pytest.approx(margin, rel=0.15)
    assert len(result.histogram) == 40


@given(paired_scores, st.floats(-1, 3))
def test_every_result_is_consistent_and_ignores_the_order_of_cases(pairs, growth):
    result = decide_deploy(*zip(*pairs, strict=True), growth, resamples=200)
    assert -1 <= result.lower_bound <= result.mean <= result.upper_bound <= 1
    assert result.n_wins + result.n_losses + result.n_ties == result.n_examples == len(pairs)
    assert sum(count for _, count in result.histogram) == result.n_resamples == 200
    if result.decision == "deploy":
        assert result.lower_bound > result.threshold
        assert result.verdict in ("better", "not_worse")
    if result.verdict == "cannot_tell":
        assert result.more_cases > 0
    assert msgspec.json.decode(msgspec.json.encode(result), type=type(result)) == result
    assert decide_deploy(*zip(*pairs[::-1], strict=True), growth, resamples=200) == result


def test_numpy_arrays_and_pass_or_fail_bools_are_scores():
    result = decide_deploy(np.zeros(12, dtype=bool), np.ones(12, dtype=np.float32))
    assert result == decide_deploy([0.0] * 12, [1.0] * 12)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"candidate_scores": [0.5]}, "lengths differ: 2 for the baseline and 1"),
        ({"baseline_scores": []}, "baseline scores are empty"),
        ({"candidate_scores": [0.5, float("nan")]}, "candidate score 2 is nan"),
        ({"baseline_scores": [85, 90]}, "baseline score 1 is 85; it must be a number from 0 to 1"),
        ({"baseline_scores": [0.5, None]}, "score 2 is None"),
        ({"baseline_scores": ["0.5", 1]}, "score 1 is '0.5'"),
        ({"baseline_scores": [10**400, 1]}, "score 1 is 1000"),
        ({"growth": float("inf")}, "growth is inf"),
        ({"rule": "strict"}, "one of dual_check, non_inferiority, no_regression"),
        ({"tolerance": -0.05}, "tolerance"),
        ({"confidence": 90}, "confidence"),
        ({"resamples": 0}, "resamples"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause) as raised:
        decide_deploy(**{"baseline_scores": [0, 1], "candidate_scores": [1, 1]} | arguments)
    assert isinstance(raised.value, ValueError)


def test_more_cases_and_less_noise_prove_smaller_gains():
    assert 1 == provable_gain(9) > provable_gain(10) > provable_gain(30) > provable_gain(300) > 0
    assert provable_gain(30, spread=0.45) > provable_gain(30)
    with pytest.raises(InputError, match="n_cases is 0"):
        provable_gain(0)
