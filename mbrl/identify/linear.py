"""The least-squares ARX model of a log, and the choice of its history by cross-validation."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from mbrl.identify.log import Log, Runs, spread_out
from mbrl.identify.model import Lags, PlantModel, Scales

_LENGTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192)
_MOST_FEATURES, _ROWS_PER_FEATURE = 400, 3
_CHUNK, _FOLD_ROWS, _SCORED_STEPS = 10_000, 10_000, 4000
# Directions of the features whose variance is below this share of the largest are rounding.
_RANK_CUT = 1e-13
# An error below this, in deviations of the states, is an exact fit.
_EXACT = 1e-6
# A short log's scores are noisy, and too little history costs far more than too much, so it gets
# the longest history within `_LOOSE` of the best. A long log gets the shortest within `_TIGHT`.
_SHORT_LOG, _LOOSE, _TIGHT = 1000, 1.2, 1.01
_SHORT_FOLDS, _LONG_FOLDS = 10, 4


def persistence(log: Log, scales: Scales, lags: Lags) -> PlantModel:
    """The model that predicts no change."""
    size = len(log.states)
    features = len(lags.used(size, len(log.names))) + 1
    return PlantModel(size, lags, scales, np.zeros((features, size)))


def regression(model: PlantModel, log: Log, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features of transitions, and their changes in deviations of the states."""
    size = model.state_size
    changes = (log.values[rows + 1, :size] - log.values[rows, :size]) / model.scales.std[:size]
    return model.features(log.windows(rows, model.history)), changes


def moments(model: PlantModel, log: Log, rows: np.ndarray) -> np.ndarray:
    """XᵀX beside XᵀY, for the features X and changes Y. Those of two sets of rows add up."""
    total = np.zeros((len(model.coefficients), sum(model.coefficients.shape)))
    for first in range(0, len(rows), _CHUNK):
        features, changes = regression(model, log, rows[first : first + _CHUNK])
        total += features.T @ np.c_[features, changes]
    return total


def solve(moments: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
    """Least-squares coefficients of all features, or of some. Unexcited ones get zero."""
    count = len(moments)
    features = np.arange(count) if features is None else features
    gram, cross = moments[np.ix_(features, features)], moments[features, count:]
    return linalg.lstsq(gram, cross, cond=_RANK_CUT, lapack_driver="gelsy", check_finite=False)[0]


def square_root(covariance: np.ndarray, inverse: bool = False) -> np.ndarray:
    """R with RᵀR equal to `covariance`, or to its pseudo-inverse."""
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > _RANK_CUT * variances.max()
    sizes = np.where(kept, variances, 1) ** (-0.5 if inverse else 0.5)
    return (kept * sizes)[:, None] * directions.T


def validation_error(model: PlantModel, log: Log, rows: np.ndarray, horizon: int) -> float:
    """The RMSE of runs of `horizon` steps within `rows`, in deviations of the states."""
    runs = Runs.overlapping(rows, horizon, _SCORED_STEPS // horizon)
    errors = model.simulate(log.stretches(runs, model.history))[runs.mask]
    errors -= log.values[runs.rows, : model.state_size]
    return float(np.sqrt(np.mean(np.square(errors / model.scales.std[: model.state_size]))))


def choose_lags(
    log: Log, scales: Scales, end: int, horizon: int, max_history: int
) -> tuple[Lags, dict[Lags, float]]:
    """By cross-validation over blocks of the rows before `end`. Also returns the scores."""
    lengths = _possible_lengths(log, end, max_history)
    rows = log.transitions(lengths[-1], end=end)
    is_short = len(rows) < _SHORT_LOG
    folds = np.array_split(rows, _SHORT_FOLDS if is_short else _LONG_FOLDS)
    widest = persistence(log, scales, Lags(lengths[-1], lengths[-1]))
    parts = [moments(widest, log, fold[spread_out(len(fold), _FOLD_ROWS)]) for fold in folds]
    total = np.sum(parts, 0)

    def score(lags: Lags) -> float:
        model = persistence(log, scales, lags)
        features = np.r_[
            lags.used(model.state_size, len(log.names), widest.history), len(total) - 1
        ]
        errors = [
            validation_error(
                replace(model, coefficients=solve(total - part, features)), log, fold, horizon
            )
            for fold, part in zip(folds, parts, strict=True)
        ]
        return max(float(np.sqrt(np.mean(np.square(errors)))), _EXACT)

    scores = {Lags(length, length): score(Lags(length, length)) for length in lengths}
    best = min(scores.values())
    if is_short and best > _EXACT:
        return max(lags for lags in scores if scores[lags] <= _LOOSE * best), scores
    inputs = min(lags for lags in scores if scores[lags] <= _TIGHT * best).inputs
    # Dead time needs a long history of the inputs alone.
    scores |= {Lags(n, inputs): score(Lags(n, inputs)) for n in lengths if n < inputs}
    return min(lags for lags in scores if scores[lags] <= _TIGHT * best), scores


def _possible_lengths(log: Log, end: int, max_history: int) -> list[int]:
    """Those that leave enough rows for their features, and half of those on each side."""

    def counts(length: int) -> np.ndarray:
        return np.array([len(log.transitions(length, end=end)), len(log.transitions(length, end))])

    def is_possible(length: int) -> bool:
        most = min(_MOST_FEATURES, counts(length)[0] / _ROWS_PER_FEATURE - 1)
        return length * len(log.names) <= most and bool((2 * counts(length) >= counts(1)).all())

    lengths = [*(length for length in _LENGTHS if length < max_history), max_history]
    return [length for length in lengths if length == 1 or is_possible(length)]
