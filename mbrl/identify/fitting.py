"""From a log to a model. Nothing here sees the held-out end of the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mbrl.errors import InputError
from mbrl.identify import linear
from mbrl.identify.curves import predictions
from mbrl.identify.excitation import Excitation, examine_inputs
from mbrl.identify.log import Log, Runs, spread_out
from mbrl.identify.model import Lags, PlantModel, Scales, disagreement
from mbrl.identify.residual import fit_ensemble, to_layers
from mbrl.training.seeding import separate_stream

_FEWEST_TRANSITIONS, _FEWEST_HELD_OUT = 30, 5
_VALIDATION_SHARE, _VALIDATION_HORIZON = 0.25, 40
# The ensemble learns from evenly spaced rows that hold at most this many numbers.
_MOST_VALUES = 10_000_000
_CALIBRATION_ROWS, _USUAL_QUANTILE = 20_000, 0.99
_BAND_ROWS, _BAND_HORIZON = 1000, 200
# So that members differ even on a log without noise.
_LEAST_NOISE = 1e-6


@dataclass
class Fit:
    """Transitions from row `end` on are held out. Errors are in deviations of the states."""

    model: PlantModel
    linear: PlantModel
    end: int
    excitation: Excitation
    validation_horizon: int
    history_errors: dict[Lags, float]
    linear_error: float
    ensemble_error: float
    band_factors: np.ndarray
    """(state_size,): how much wider than the members' spread the errors were in validation."""


def fit_plant(
    log: Log,
    held_out: float = 0.2,
    max_history: int = 64,
    members: int = 7,
    hidden: Sequence[int] = (64, 64),
    seed: int = 0,
    **fitter: Any,
) -> Fit:
    """An ARX model, plus an ensemble of nets if they clearly help. `fitter` goes to `Fitter`."""
    end = first_held_out_row(log, held_out)
    scales = Scales.of(log.values[: end + 1])
    excitation = examine_inputs(log, scales, end)
    # Under feedback the coming actions betray the coming disturbances, so a wrong model can run
    # freely better than the right one. The next step's error has no such bias.
    horizon = 1 if excitation.feedback else _VALIDATION_HORIZON
    lags, history_errors = linear.choose_lags(log, scales, end, horizon, max_history)

    rows = log.transitions(lags.history, end=end)
    arx = linear.persistence(log, scales, lags)
    moments = linear.moments(arx, log, rows)
    arx.coefficients = linear.solve(moments)

    training_rows = round((1 - _VALIDATION_SHARE) * len(rows))
    with separate_stream(seed):
        with_nets = _add_ensemble(arx, log, rows, rows[training_rows], members, hidden, fitter)
    validation = rows[training_rows:]
    linear_error, ensemble_error = (
        linear.validation_error(model, log, validation, horizon) for model in (arx, with_nets)
    )
    # The fewer the rows, the more easily a net wins by luck.
    margin = min(2 / np.sqrt(len(validation)), 0.5)
    model = with_nets if ensemble_error < (1 - margin) * linear_error - _LEAST_NOISE else arx
    rng = np.random.default_rng(seed)
    factors = _band_factors(model, log, rows[:training_rows], validation, members, rng)
    model = _add_uncertainty(model, log, rows, moments, members, rng)
    return Fit(
        model, arx, end, excitation, horizon, history_errors, linear_error, ensemble_error, factors
    )


def first_held_out_row(log: Log, held_out: float) -> int:
    rows = log.transitions()
    fitted = int((1 - held_out) * len(rows))
    needed = max(_FEWEST_TRANSITIONS, 2 * len(log.names))
    if fitted < needed or len(rows) - fitted < _FEWEST_HELD_OUT:
        left_out = ", ".join(f"{cause.replace('_', ' ')} {n}" for cause, n in log.left_out.items())
        raise InputError(
            f"the log has too few usable transitions: {fitted} to fit and {len(rows) - fitted} to "
            f"hold out, where {needed} and {_FEWEST_HELD_OUT} are needed. Left out: {left_out}."
        )
    return int(rows[fitted])


def _add_ensemble(
    arx: PlantModel,
    log: Log,
    rows: np.ndarray,
    first_validation_row: int,
    members: int,
    hidden: Sequence[int],
    fitter: Mapping[str, Any],
) -> PlantModel:
    rows = rows[spread_out(len(rows), _MOST_VALUES // (arx.history * len(log.names)))]
    features, changes = linear.regression(arx, log, rows)
    residuals = changes - features @ arx.coefficients
    settings = {"learning_rate": 3e-3, "epoch_batches": 50, "max_epochs": 60, **fitter}
    training_rows = int(np.searchsorted(rows, first_validation_row))
    ensemble = fit_ensemble(features[:, :-1], residuals, training_rows, members, hidden, settings)
    return replace(arx, layers=to_layers(ensemble))


def _band_factors(
    model: PlantModel,
    log: Log,
    training: np.ndarray,
    validation: np.ndarray,
    members: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Members share the model's blind spots, so their spread is checked on later rows."""
    moments = linear.moments(model, log, training)
    if model.layers is None:
        model = replace(model, coefficients=linear.solve(moments))
    model = _add_uncertainty(model, log, training, moments, members, rng)
    runs = Runs.covering(validation[:_BAND_ROWS], _BAND_HORIZON)
    return predictions(model, log, runs).widening_for(log.values[runs.rows, : model.state_size])


def _add_uncertainty(
    model: PlantModel,
    log: Log,
    rows: np.ndarray,
    moments: np.ndarray,
    members: int,
    rng: np.random.Generator,
) -> PlantModel:
    """A step's noise, and members whose coefficients are drawn from their sampling distribution."""
    count = len(moments)
    sample = rows[spread_out(len(rows), _CALIBRATION_ROWS)]
    features, changes = linear.regression(model, log, sample)
    residuals = changes - model.changes(features).mean(0)
    covariance = residuals.T @ residuals / len(sample) * len(rows) / max(len(rows) - count, 1)
    noise = linear.square_root(covariance + _LEAST_NOISE**2 * np.eye(model.state_size))
    draws = rng.standard_normal((members, count, model.state_size))
    draws = (draws - draws.mean(0)) * np.sqrt(members / (members - 1))
    offsets = linear.square_root(moments[:, :count], inverse=True).T @ draws @ noise
    model = replace(model, noise=noise, offsets=offsets)
    usual = np.quantile(disagreement(model.changes(features)), _USUAL_QUANTILE)
    return replace(model, usual_disagreement=float(usual))
