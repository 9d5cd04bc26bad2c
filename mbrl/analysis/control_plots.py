"""The figure that each run of mbrl-control leaves in its folder."""

from collections.abc import Mapping, Sequence
from functools import singledispatch
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mbrl.analysis.figures import COLORS, STYLE, Panels, log_axes
from mbrl.control.lq import LQSolution
from mbrl.control.pitch import EXPERIMENTS, Flights
from mbrl.control.regulator import RegulatorSolution
from mbrl.training.files import replacing

Rows = Sequence[Mapping[str, float]]

PLOTS = "plots.png"
_SHOWN_STEPS = 12


def save_plots(result: object, rows: Rows, folder: Path) -> None:
    with matplotlib.rc_context(STYLE), replacing(folder / PLOTS) as file:
        draw(result, rows).savefig(file, format="png", dpi=120)


def curve(axes: Axes, rows: Rows, metric: str, **style: object) -> None:
    """One metric against the iteration."""
    points = [(row["env_step"], row[metric]) for row in rows if metric in row]
    axes.plot(*np.reshape(points, (-1, 2)).T, **style)  # type: ignore[arg-type]
    axes.set_xlabel("iteration")


@singledispatch
def draw(result: object, rows: Rows) -> Figure:
    """For a method of the user's own: each of its metrics."""
    metrics = [key for key in rows[-1] if key not in ("env_step", "wall_time")]
    panels = Panels(max(len(metrics), 1), 3)
    for axes, metric in zip(panels.axes, metrics, strict=False):
        curve(axes, rows, metric)
        axes.set_title(metric)
    return panels.figure


@draw.register
def _convergence(result: LQSolution, rows: Rows) -> Figure:
    titles = {"error": "relative error of Q", "value/K2_trace": "trace of K₂", "value/K0": "K₀"}
    metrics = [metric for metric in titles if metric in rows[-1]]
    panels = Panels(len(metrics), 3)
    for axes, metric in zip(panels.axes, metrics, strict=True):
        # The exact solver's last error is zero, which a log scale cannot show.
        curve(axes, [row for row in rows if row.get(metric) or metric != "error"], metric)
        axes.set_title(titles[metric])
        log_axes(axes, y=metric == "error")
    return panels.figure


@draw.register
def _regulation(result: RegulatorSolution, rows: Rows) -> Figure:
    problem = result.problem
    styles: dict[str, dict[str, Any]] = {
        "learned": {"linestyle": "-"},
        "optimal": {"linestyle": "", "marker": "o"},
    }
    panels = Panels(3, 3, [(name, style | {"color": "gray"}) for name, style in styles.items()])
    progress, *series = panels.axes
    metric = "error" if "error" in rows[-1] else "cost"
    curve(progress, rows, metric)
    error = "relative error of the gain" if problem.riccati else "share of the gap left open"
    progress.set_title(error if metric == "error" else "cost from the start")
    log_axes(progress, x=False)
    rollouts = (problem.rollout(result.policy), problem.optimal)
    for rollout, style in zip(rollouts, styles.values(), strict=True):
        for axes, values, title in zip(series, rollout[:2], ("states", "actions"), strict=True):
            axes.set_prop_cycle(color=COLORS)
            axes.plot(values[:_SHOWN_STEPS, 0].numpy(), fillstyle="none", **style)
            axes.set(title=title, xlabel="step")
    return panels.figure


@draw.register
def _flights(result: Flights, rows: Rows) -> Figure:
    legend: list[tuple[str, dict[str, Any]]] = [
        ("worst run", {"color": COLORS[1]}),
        ("median run", {"color": COLORS[0]}),
    ]
    panels = Panels(3 * len(EXPERIMENTS), 3, legend)
    times = np.arange(len(result.errors)) * result.problem.dt
    for place, (name, rms) in enumerate(zip(EXPERIMENTS, result.rms_errors, strict=True)):
        errors, rates, spread = panels.axes[3 * place : 3 * place + 3]
        for run, (_, style) in zip(np.argsort(rms)[[-1, len(rms) // 2]], legend, strict=True):
            errors.plot(times, result.errors[:, place, run], linewidth=0.6, **style)
            rates.plot(times, result.actor_rates[:, place, run], **style)
        errors.set(title=f"{name}: tracking error (°/s)", xlabel="time (s)")
        rates.set(title="actor's learning rate", xlabel="time (s)")
        jumps = name == "jump"
        spread.plot(result.pressures[place] if jumps else np.arange(len(rms)), rms, ".", c="gray")
        spread.axhline(result.problem.rms_limit, color=COLORS[3], linestyle="--")
        spread.set(title="RMS error and its limit", xlabel="pressure factor" if jumps else "run")
        spread.set_ylim(bottom=0)
    return panels.figure
