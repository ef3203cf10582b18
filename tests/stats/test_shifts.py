import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.errors import InputError
from rootward.stats import Shift, find_shift

GOOD = [True] * 9 + [False]


@pytest.mark.parametrize("outcomes", [[], [False], [True] * 3000, [False] * 3000, GOOD * 300])
def test_steady_traffic_has_no_shift(outcomes):
    assert find_shift(outcomes) is None


def test_a_drop_is_placed_exactly():
    assert find_shift([True] * 1237 + [False] * 400) == Shift(1237, 1.0, 0.0, start=0)


def test_after_a_recovery_the_incident_is_the_stretch_before():
    assert find_shift([True] * 900 + [False] * 40 + [True] * 700) == Shift(940, 0.0, 1.0, start=900)


def test_the_last_of_many_shifts_wins_even_if_it_is_the_smallest():
    shift = find_shift(([True] * 200 + [False] * 200) * 3 + [True] * 200 + [False, True] * 50)
    assert shift == Shift(1400, 1.0, 0.5, start=1200)


def test_a_smaller_alpha_asks_for_more_evidence():
    outcomes = GOOD * 15 + [True, True, False] * 40
    assert find_shift(outcomes)
    assert find_shift(outcomes, alpha=1e-6) is None


@given(st.lists(st.tuples(st.integers(1, 300), st.floats(0, 1)), min_size=1, max_size=6))
def test_a_shift_describes_its_own_stretches_and_is_blind_to_direction(stretches):
    rng = np.random.default_rng(0)
    outcomes = np.concatenate([rng.random(n) < rate for n, rate in stretches])
    shift, mirrored = find_shift(outcomes), find_shift(~outcomes)
    assert (shift is None) == (mirrored is None)
    if shift:
        assert 0 <= shift.start < shift.index < len(outcomes)
        assert shift.before_rate == outcomes[shift.start : shift.index].mean()
        assert shift.after_rate == outcomes[shift.index :].mean() != shift.before_rate


def test_bad_input_names_its_cause():
    with pytest.raises(InputError, match="outcome 2 is None"):
        find_shift([True, None])
    with pytest.raises(InputError, match="alpha is 5"):
        find_shift([], alpha=5)
