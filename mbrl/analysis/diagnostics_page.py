"""A model's diagnosis as a page with figures."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mbrl.analysis.diagnostics import LEVELS, Diagnosis
from mbrl.analysis.figures import COLORS, STYLE, Panels, count_ticks
from mbrl.analysis.page import Page

_MOST_DIMENSIONS = 12


def write_diagnostics(diagnosis: Diagnosis, folder: Path, title: str) -> Path:
    """Write diagnostics.html, which is returned, and its figures under figures/."""
    page = Page(title)
    horizon, size = len(diagnosis.error_by_horizon), len(diagnosis.error_by_dimension)
    moves = diagnosis.no_change_by_dimension > 0
    relative = diagnosis.error_by_dimension / np.where(
        moves, diagnosis.no_change_by_dimension, np.nan
    )
    page.paragraph(
        "Measured on new episodes of the trained agent, which the model was not fitted to. "
        "Dimensions are those of the flat observation, from 0."
    )

    def section(heading: str, figure: Figure, caption: str) -> None:
        page.heading(heading)
        page.figure(
            figure, caption, folder / "figures" / f"diagnostics_{heading.split()[0].lower()}"
        )

    with matplotlib.rc_context(STYLE):
        section(
            "Trajectories",
            _trajectories(diagnosis, relative),
            f"The model gets the true actions, and the true state only every {horizon} steps. "
            "The band spans the elites."
            + f" These are the {_MOST_DIMENSIONS} worst dimensions."
            * (size > _MOST_DIMENSIONS),
        )
        section(
            "Errors by horizon and dimension",
            _errors(diagnosis, relative),
            "Left: in standard deviations of the training states. Right: one-step RMSE over that "
            "of predicting no change, so above 1 the model is of no use.",
        )
        section(
            "Calibration",
            _calibration(diagnosis),
            "How often the true next state lies in the model's central interval. "
            "Below the diagonal the model is too sure of itself.",
        )
        if diagnosis.value_weights:
            section(
                "Value-aware weights",
                _weights(diagnosis),
                "Each dimension's share, averaged over states. The weight is the squared slope of "
                "V per standard deviation of the model's target; plain MSE weighs all alike. The "
                "losses are those of vagram and second_order, in their bound form.",
            )
        else:
            page.paragraph("This agent has no trained value function to weigh the dimensions by.")

    page.heading("All dimensions")
    columns = {
        "one-step RMSE": diagnosis.error_by_dimension,
        "over no change": relative,
        **{f"share of {name}": shares for name, shares in diagnosis.value_weights.items()},
    }
    page.table(["dimension", *columns], zip(range(size), *columns.values(), strict=True))
    page.write(folder / "diagnostics.html")
    return folder / "diagnostics.html"


def _trajectories(diagnosis: Diagnosis, relative: np.ndarray) -> Figure:
    dimensions = np.sort(np.argsort(-relative)[:_MOST_DIMENSIONS])
    legend = [("true", {"color": "black"}), ("predicted", {"color": COLORS[1]})]
    panels = Panels(len(dimensions), 2 if len(dimensions) <= 4 else 3, legend, 1.6)
    pieces, length = diagnosis.predictions.shape[:2]
    steps = (length - 1) * np.arange(pieces)[:, None] + np.arange(length + 1.0)
    # NaN ends each piece's line, and the last at the end of the truth.
    steps[:, -1] = np.nan
    steps[steps >= len(diagnosis.truth)] = np.nan
    padded = np.pad(diagnosis.predictions, ((0, 0), (0, 1), (0, 0), (0, 0)))
    predictions = np.where(np.isnan(steps)[..., None, None], np.nan, padded)
    for axes, dimension in zip(panels.axes, dimensions, strict=True):
        elites = predictions[..., dimension].reshape(steps.size, -1)
        axes.plot(diagnosis.truth[:, dimension], color="black", linewidth=1)
        axes.plot(steps.ravel(), elites.mean(1), color=COLORS[1], linewidth=1)
        axes.fill_between(
            steps.ravel(), elites.min(1), elites.max(1), color=COLORS[1], alpha=0.2, linewidth=0
        )
        axes.set(title=f"dimension {dimension}", xlabel="step")
        count_ticks(axes.xaxis)
    return panels.figure


def _errors(diagnosis: Diagnosis, relative: np.ndarray) -> Figure:
    model, no_change = {"color": COLORS[0]}, {"color": "gray", "linestyle": "--"}
    panels = Panels(2, 2, [("model", model), ("no change", no_change)])
    by_horizon, by_dimension = panels.axes
    steps = 1 + np.arange(len(diagnosis.error_by_horizon))
    by_horizon.plot(steps, diagnosis.error_by_horizon, ".-", color=COLORS[0])
    by_horizon.plot(steps, diagnosis.no_change_by_horizon, ".--", color="gray")
    by_horizon.set(xlabel="steps ahead", ylabel="relative RMSE", ylim=(0, None))
    count_ticks(by_horizon.xaxis)
    _bars(by_dimension, {"model": relative}, "RMSE over no change")
    by_dimension.axhline(1, color="gray", linestyle="--")
    return panels.figure


def _calibration(diagnosis: Diagnosis) -> Figure:
    panels = Panels(1, 1, _legend(diagnosis.coverage), 2.8)
    axes = panels.axes[0]
    axes.plot([0, 1], [0, 1], "--", color="gray")
    for covered, color in zip(diagnosis.coverage.values(), COLORS, strict=False):
        axes.plot(LEVELS, covered, ".-", color=color)
    axes.set(xlabel="the interval's probability", ylabel="share of true values inside", aspect=1)
    return panels.figure


def _weights(diagnosis: Diagnosis) -> Figure:
    plain = ("plain MSE's weight", {"color": "gray", "linestyle": "--"})
    panels = Panels(1, 1, [*_legend(diagnosis.value_weights), plain])
    _bars(panels.axes[0], diagnosis.value_weights, "share")
    panels.axes[0].axhline(1 / len(diagnosis.error_by_dimension), color="gray", linestyle="--")
    return panels.figure


def _legend(series: Mapping[str, np.ndarray]) -> list[tuple[str, dict[str, str]]]:
    return [(name, {"color": color}) for name, color in zip(series, COLORS, strict=False)]


def _bars(axes: Axes, series: Mapping[str, np.ndarray], name: str) -> None:
    width = 0.8 / len(series)
    for place, values in enumerate(series.values()):
        left = np.arange(len(values)) - 0.4 + place * width
        axes.bar(left, values, width, align="edge", color=COLORS[place])
    axes.set(xlabel="dimension", ylabel=name)
    count_ticks(axes.xaxis)
