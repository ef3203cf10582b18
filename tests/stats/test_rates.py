import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from rootward.errors import InputError
from rootward.stats import rate_difference

counts = st.integers(1, 10**6).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@pytest.mark.parametrize("confidence", [0.8, 0.95])
@pytest.mark.parametrize(("hits", "n"), [(0, 10), (7, 12), (14, 14)])
def test_against_a_known_rate_the_interval_is_wilsons(hits, n, confidence):
    wilson = binomtest(hits, n).proportion_ci(confidence, "wilson")
    interval = rate_difference(hits, n, 0, 10**12, confidence)
    assert (interval.low, interval.high) == pytest.approx(wilson, abs=1e-6)


@given(counts, counts)
def test_the_interval_holds_its_estimate_and_mirrors_when_swapped(a, b):
    interval, swapped = rate_difference(*a, *b), rate_difference(*b, *a)
    assert -1 <= interval.low <= interval.estimate <= interval.high <= 1
    assert interval.low < interval.high
    assert (interval.low, interval.high) == pytest.approx((-swapped.high, -swapped.low))


@pytest.mark.parametrize(("hits", "n"), [(0, 0), (5, 4), (-1, 4), (float("nan"), 4)])
def test_impossible_counts_are_refused(hits, n):
    with pytest.raises(InputError, match=f"{hits} of {n} is not a rate"):
        rate_difference(1, 2, hits, n)
