import pytest
from scipy import stats

from clwe_spacy.analysis.intervals import (
    compute_mean_interval,
    compute_median_interval,
    compute_proportion_interval,
    compute_rate_interval,
)


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (1, 1), (3, 4), (17, 200)])
def test_proportion_interval_matches_scipy(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert compute_proportion_interval(successes, trials) == pytest.approx(tuple(expected))


def test_rate_interval_bounds_have_the_nominal_tail_probability():
    low, high = compute_rate_interval(7, 2.0)
    assert (stats.poisson.sf(6, 2 * low), stats.poisson.cdf(7, 2 * high)) == pytest.approx((0.025, 0.025))
    assert compute_rate_interval(0, 1.0) == pytest.approx((0, 3.689), abs=1e-3)


@pytest.mark.parametrize("size", [6, 9, 20, 101])
def test_median_interval_matches_scipy(size):
    values = list(range(size, 0, -1))
    assert compute_median_interval(values) == tuple(stats.quantile_test(values).confidence_interval())


@pytest.mark.parametrize("size", [0, 1, 5])
def test_median_interval_is_undefined_for_few_values(size):
    assert compute_median_interval(list(range(size))) is None


def test_mean_interval_matches_scipy():
    values = [1.0, 2.0, 4.0, 9.0]
    assert compute_mean_interval(values) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert compute_mean_interval([1.0]) is None
