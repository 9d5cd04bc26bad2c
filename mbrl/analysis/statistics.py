"""Estimates over seeds, with 95 % percentile bootstrap intervals (Agarwal et al., 2021)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Resampling one or two runs says nothing about a third.
SEEDS_FOR_INTERVAL = 3
_RESAMPLES = 2000
_TAIL = round(0.025 * _RESAMPLES)


class Estimate(NamedTuple):
    """The bounds are NaN where there are too few runs."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def iqm(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The interquartile mean of sorted scores (..., runs), each counted by its weight (..., runs).

    With equal weights a quarter of the runs, rounded down, is cut from each end.
    """
    return (_middle_shares(weights) * scores).sum(-1)


def stratified_iqm(strata: Sequence[np.ndarray], seed: int = 0) -> Estimate:
    """The IQM of several tasks' scores. Tasks weigh the same, and each is resampled on its own."""
    random = np.random.default_rng(seed)
    scores = np.concatenate(strata)
    order = scores.argsort()
    weights = np.concatenate([_resample(len(stratum), random) for stratum in strata], 1)
    return _estimate(iqm(scores[order], weights[:, order]), min(map(len, strata)))


def iqm_band(curves: np.ndarray, seed: int = 0) -> np.ndarray:
    """Curves (runs, points) -> the IQM and its interval at each point: (3, points)."""
    # Ranks are resampled in place of runs, so one product serves every point.
    shares = _middle_shares(_resample(len(curves), np.random.default_rng(seed)))
    return _with_interval(shares @ np.sort(curves, 0), len(curves))


def probability_of_improvement(
    strata: Sequence[tuple[np.ndarray, np.ndarray]], seed: int = 0
) -> Estimate:
    """The chance that a run of the first kind outscores one of the second, averaged over tasks.

    Ties count a half.
    """
    random = np.random.default_rng(seed)
    chances = []
    for first, second in strata:
        wins = 0.5 + 0.5 * np.sign(first[:, None] - second)
        chances.append(
            (_resample(len(first), random) @ wins * _resample(len(second), random)).sum(1)
        )
    return _estimate(np.mean(chances, 0), min(len(side) for pair in strata for side in pair))


def _resample(runs: int, random: np.random.Generator) -> np.ndarray:
    """Each run's share of the sample itself, and then of each resample: (1 + resamples, runs)."""
    draws = random.integers(runs, size=(_RESAMPLES, runs)) + runs * np.arange(_RESAMPLES)[:, None]
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    return np.vstack([np.ones(runs), counts]) / runs


def _middle_shares(weights: np.ndarray) -> np.ndarray:
    runs = weights.shape[-1]
    cut = runs // 4 / runs
    edges = np.clip(weights.cumsum(-1) / weights.sum(-1, keepdims=True), cut, 1 - cut)
    shares = np.diff(edges, prepend=cut) / (1 - 2 * cut)
    # Rounding must not let a huge outlier back in.
    return np.where(shares < 1e-12, 0, shares)


def _with_interval(values: np.ndarray, runs: int) -> np.ndarray:
    # Sorting along the last axis is several times faster than np.quantile.
    bounds = np.sort(values[1:].T.copy()).T[[_TAIL, -1 - _TAIL]]
    return np.concatenate([values[:1], bounds if runs >= SEEDS_FOR_INTERVAL else bounds * np.nan])


def _estimate(values: np.ndarray, runs: int) -> Estimate:
    return Estimate(*_with_interval(values, runs).tolist())
