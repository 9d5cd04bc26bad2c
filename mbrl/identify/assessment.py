"""How a fit does on the held-out end of its log, and what its user must be told."""

from typing import Any

import numpy as np

from mbrl.identify.fitting import Fit
from mbrl.identify.linear import persistence
from mbrl.identify.log import Log, Runs
from mbrl.identify.model import PlantModel

FORMAT = 1
# An error above this share of a rival's is no real gain on it.
_NO_BETTER = 0.9


def held_out_runs(fit: Fit, log: Log, horizon: int | None = None) -> Runs:
    return Runs.covering(log.transitions(fit.model.history, fit.end), horizon)


def summarize_fit(fit: Fit, log: Log, horizon: int | None = None) -> dict[str, Any]:
    """Errors are in the plant's units, running freely through each unbroken held-out stretch."""
    model, runs = fit.model, held_out_runs(fit, log, horizon)
    truth = log.values[runs.rows, : model.state_size]

    def squares(model: PlantModel, runs: Runs) -> np.ndarray:
        return np.mean(model.errors(log, runs) ** 2, 0)

    own = squares(model, runs)
    single_steps = held_out_runs(fit, log, 1)
    unchanged = persistence(log, model.scales, model.lags)
    errors = {
        "rmse": own,
        "persistence_rmse": np.mean(
            (truth - log.values[runs.starts.repeat(runs.steps), : model.state_size]) ** 2, 0
        ),
        "linear_rmse": own if model.layers is None else squares(fit.linear, runs),
        "average_rmse": np.mean((truth - model.scales.mean[: model.state_size]) ** 2, 0),
        "one_step_rmse": squares(model, single_steps),
        "one_step_persistence_rmse": squares(unchanged, single_steps),
    }
    by_state = {
        name: {key: float(np.sqrt(values[state])) for key, values in errors.items()}
        for state, name in enumerate(log.states)
    }
    return {
        "format": FORMAT,
        **{key: float(np.sqrt(values.mean())) for key, values in errors.items()},
        "by_state": by_state,
        "history": model.history,
        "state_history": model.lags.states,
        "uses_nets": model.layers is not None,
        "feedback": fit.excitation.feedback,
        **log.describe(),
        "fitted_transitions": len(log.transitions(model.history, end=fit.end)),
        "held_out_transitions": len(truth),
        "longest_run": int(runs.steps.max()),
        "warnings": _warnings(fit, log, by_state),
    }


def _warnings(fit: Fit, log: Log, by_state: dict[str, dict[str, float]]) -> list[str]:
    warnings = []
    for name, errors in by_state.items():
        for key, rival in (
            ("persistence_rmse", "persistence, which holds the last known value"),
            ("average_rmse", "the log's average"),
        ):
            if errors["rmse"] >= _NO_BETTER * errors[key]:
                warnings.append(
                    f"Running freely, the model of {name} is no better than {rival}: its error is "
                    f"{errors['rmse']:.3g}, against {errors[key]:.3g}."
                )
                break
    if warnings and fit.excitation.feedback:
        warnings.append(
            "The log was taken under feedback. If the controller was cancelling disturbances that "
            "are not in the log, even a perfect model runs freely worse than persistence: judge "
            "it by its one-step error and its step responses."
        )
    warnings += [
        f"{name} never moved in the fitted rows, so the model knows nothing of its effect."
        for name in fit.excitation.still
    ]
    warnings += [
        f"{name} follows from the other columns, so its effect cannot be told apart from theirs. "
        "Log again with some independent excitation on it."
        for name in fit.excitation.dependent
    ]
    return warnings
