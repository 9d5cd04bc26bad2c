import numpy as np
import pytest
from scipy import stats

from mbrl.analysis.statistics import iqm_band, probability_of_improvement, stratified_iqm


def pooled_iqm(*strata, axis):
    return stats.trim_mean(np.concatenate(strata, axis), 0.25, axis=axis)


def scipy_interval(strata, statistic):
    return tuple(stats.bootstrap(strata, statistic, method="percentile", rng=1).confidence_interval)


@pytest.mark.parametrize("runs", range(1, 14))
def test_iqm_is_scipys_trimmed_mean(runs):
    curves = np.random.default_rng(runs).normal(size=(runs, 4))
    np.testing.assert_allclose(iqm_band(curves)[0], stats.trim_mean(curves, 0.25))
    assert stratified_iqm(curves.T).value == pytest.approx(stats.trim_mean(curves.ravel(), 0.25))


@pytest.mark.parametrize("runs", range(4, 14))
def test_an_outlier_of_any_size_is_cut(runs):
    scores = np.array([[-1e300], *[[1.0]] * (runs - 2), [1e300]])
    assert iqm_band(scores)[0, 0] == pytest.approx(1)


def test_a_band_is_scipys_interval_at_each_point():
    curves = np.random.default_rng(0).exponential(size=(12, 3))
    for point, (_, low, high) in enumerate(iqm_band(curves).T):
        expected = scipy_interval([curves[:, point]], pooled_iqm)
        assert (low, high) == pytest.approx(expected, abs=0.1 * (high - low))


def test_strata_are_resampled_apart_as_scipy_does():
    random = np.random.default_rng(0)
    strata = [random.normal(mean, 1, 8) for mean in (0, 10, 20)]
    _, low, high = stratified_iqm(strata)
    assert (low, high) == pytest.approx(scipy_interval(strata, pooled_iqm), abs=0.06 * (high - low))
    assert stratified_iqm([np.zeros(5), np.ones(5)]) == pytest.approx((0.5, 0.5, 0.5))


def test_a_task_with_more_runs_weighs_no_more():
    assert stratified_iqm([np.zeros(3), np.ones(30)]).value == pytest.approx(0.5)


def test_improvement_is_the_mann_whitney_statistic_averaged_over_tasks():
    def chance(first, second, axis=0):
        count = first.shape[axis] * second.shape[axis]
        return stats.mannwhitneyu(first, second, axis=axis, method="asymptotic").statistic / count

    random = np.random.default_rng(0)
    strata = [(random.integers(20, size=15), random.integers(20, size=size)) for size in (11, 4)]
    expected = np.mean([chance(*pair) for pair in strata])
    assert probability_of_improvement(strata).value == pytest.approx(expected)
    interval = probability_of_improvement(strata[:1])[1:]
    assert interval == pytest.approx(scipy_interval(strata[0], chance), abs=0.03)


def test_two_runs_get_no_interval():
    two, five = np.array([1.0, 2.0]), np.arange(5.0)
    assert np.isnan(iqm_band(two[:, None])[1:]).all()
    assert np.isnan(stratified_iqm([two, five])[1:]).all()
    assert np.isnan(probability_of_improvement([(five, two)])[1:]).all()
