"""The report of a fit: errors, predictions against the log, and step responses."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np

from mbrl.analysis.figures import STYLE, Panels, wrap
from mbrl.analysis.page import Page
from mbrl.identify.assessment import held_out_runs
from mbrl.identify.curves import BAND, predictions, step_responses
from mbrl.identify.fitting import Fit
from mbrl.identify.log import Log, Runs

_SHOWN_STEPS, _SHOWN_STATES, _SHOWN_INPUTS = 1000, 6, 4
_LOGGED: dict[str, Any] = {"color": "black", "linewidth": 1}
_MODEL: dict[str, Any] = {"color": "tab:blue"}
_BAND: dict[str, Any] = {"color": "tab:blue", "alpha": 0.2}
_PERSISTENCE: dict[str, Any] = {"color": "tab:gray", "linestyle": ":"}
_ERRORS = {
    "rmse": "model",
    "linear_rmse": "linear (ARX)",
    "persistence_rmse": "persistence",
    "one_step_rmse": "model, one step",
    "one_step_persistence_rmse": "persistence, one step",
}


def write_fit_report(
    path: Path, fit: Fit, log: Log, summary: dict[str, Any], horizon: int | None = None
) -> None:
    page = Page("Model of a logged plant")
    for warning in summary["warnings"]:
        page.warning(warning)
    page.heading("Errors on the held-out part")
    page.paragraph(
        f"Root mean square errors, in the plant's units, over the log's last "
        f"{summary['held_out_transitions']} transitions, which played no part in the fit. Models "
        f"run freely, on the logged inputs alone, for up to {summary['longest_run']} steps."
    )
    page.table(
        ["state", *_ERRORS.values()],
        [[name, *map(errors.get, _ERRORS)] for name, errors in summary["by_state"].items()],
    )
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # The tables and captions show any script; the plots' font does not.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _add_predictions(page, fit, log, horizon)
        _add_step_responses(page, fit, log)
    _add_choices(page, fit, summary)
    _add_data(page, log, summary)
    page.write(path)


def _add_predictions(page: Page, fit: Fit, log: Log, horizon: int | None) -> None:
    runs = held_out_runs(fit, log, horizon)
    room = _SHOWN_STEPS - (runs.steps.cumsum() - runs.steps)
    runs = Runs(runs.starts, np.minimum(runs.steps, room)).take(room > 0)
    curves, logged = (
        predictions(fit.model, log, runs).widened(fit.band_factors),
        log.values[runs.rows],
    )
    size = len(log.states)
    columns = [*range(size)[:_SHOWN_STATES], *range(size, len(log.names))[:_SHOWN_INPUTS]]
    legend = [
        ("log", _LOGGED),
        ("model", _MODEL),
        (f"{BAND:.0%} band", _BAND | {"linewidth": 8}),
        ("persistence", _PERSISTENCE),
    ]
    panels = Panels(len(columns), 1 if len(columns) <= 2 else 2, legend)
    time = log.sample_time * np.arange(1, len(logged) + 1)
    held = log.values[runs.starts.repeat(runs.steps)]

    def apart(values: np.ndarray) -> np.ndarray:
        """With a break in the line between runs."""
        return np.insert(values, runs.steps.cumsum()[:-1], np.nan, axis=0)

    time, low, high = apart(time), apart(curves.low), apart(curves.high)
    for axes, column in zip(panels.axes, columns, strict=True):
        style = "default" if column < size else "steps-post"
        axes.plot(time, apart(logged[:, column]), drawstyle=style, **_LOGGED)
        if column < size:
            axes.fill_between(time, low[:, column], high[:, column], linewidth=0, **_BAND)
            axes.plot(time, apart(curves.mean[:, column]), **_MODEL)
            axes.plot(time, apart(held[:, column]), **_PERSISTENCE)
        axes.set(title=wrap(log.names[column], 55), xlabel=f"held-out time ({log.time_unit})")
    inside = (curves.low <= logged[:, :size]) & (logged[:, :size] <= curves.high)
    page.heading("Predictions")
    page.figure(
        panels.figure,
        f"The first {len(logged)} held-out steps of {_listed(log, columns)}. The band holds "
        f"{inside.mean():.0%} of the logged values. After a break the model starts again from "
        "the log.",
    )


def _add_step_responses(page: Page, fit: Fit, log: Log) -> None:
    size, scales = len(log.states), fit.model.scales
    inputs = [c for c in range(size, len(log.names)) if scales.high[c] > scales.low[c]]
    inputs, states = inputs[:_SHOWN_INPUTS], list(range(size)[:_SHOWN_STATES])
    if not inputs:
        return
    curves = step_responses(fit.model, inputs, int(log.future.max()))
    mean, low, high = (np.pad(curve, ((0, 0), (1, 0), (0, 0))) for curve in curves)
    time = log.sample_time * np.arange(mean.shape[1])
    panels = Panels(len(states) * len(inputs), len(inputs), height=1.8)
    for place, axes in enumerate(panels.axes):
        state, stepped = divmod(place, len(inputs))
        band = low[stepped, :, state], high[stepped, :, state]
        axes.fill_between(time, *band, linewidth=0, **_BAND)
        axes.plot(time, mean[stepped, :, state], **_MODEL)
        axes.set(xlabel=f"time ({log.time_unit})", ylabel=wrap(log.states[state], 26))
        if state == 0:
            axes.set_title(wrap(f"step in {log.names[inputs[stepped]]}", 110 // len(inputs)))
    page.heading("Step responses")
    page.figure(
        panels.figure,
        f"The change in {_listed(log, states)} for each unit of a step in {_listed(log, inputs)}, "
        "from the log's average. The band is the spread of the ensemble's members.",
    )


def _add_choices(page: Page, fit: Fit, summary: dict[str, Any]) -> None:
    page.heading("How the model was chosen")
    reason = ", since the log was taken under feedback" if summary["feedback"] else ""
    verdict = "so they were kept" if summary["uses_nets"] else "too little gain to keep them"
    page.paragraph(
        f"Validation errors are in standard deviations of the states, up to "
        f"{fit.validation_horizon} step(s) ahead{reason}. The linear model alone scored "
        f"{fit.linear_error:.3g}, and with the nets {fit.ensemble_error:.3g}: {verdict}."
    )
    page.table(
        ["rows of inputs", "rows of states", "cross-validation error", ""],
        [
            [lags.inputs, lags.states, error, "chosen" if lags == fit.model.lags else ""]
            for lags, error in fit.history_errors.items()
        ],
    )


def _add_data(page: Page, log: Log, summary: dict[str, Any]) -> None:
    page.heading("The data")
    page.paragraph(
        f"{summary['rows']} usable rows, one every {log.sample_time:g} {log.time_unit}. "
        f"{summary['fitted_transitions']} transitions were fitted."
    )
    page.table(
        ["left out", "count"],
        [[cause.replace("_", " "), count] for cause, count in log.left_out.items()],
    )
    page.table(
        ["column", "lowest", "mean", "highest"],
        [[name, *figures.values()] for name, figures in summary["columns"].items()],
    )


def _listed(log: Log, columns: list[int]) -> str:
    return ", ".join(log.names[column] for column in columns)
