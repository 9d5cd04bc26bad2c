"""The figures of a report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mbrl.analysis.comparison import Band, Result
from mbrl.analysis.figures import Panels, count_ticks, label_width, log_scale_if_wide, wrap
from mbrl.analysis.statistics import SEEDS_FOR_INTERVAL, Estimate

Colors = Mapping[str, str]

MOST_CHANNELS = 4
_DASHES = ((5, 2), (2, 1.5), (6, 1.5, 1, 1.5), (1, 2.5), (4, 1.5, 1, 1.5, 1, 1.5))
_UNFINISHED: dict[str, Any] = {"linestyle": ":", "linewidth": 0.9}
_GUIDE: dict[str, Any] = {"color": "black", "linewidth": 0.7, "linestyle": "-."}


def learning_curves(
    results: Sequence[Result],
    colors: Colors,
    references: Mapping[str, Band],
    threshold: float,
    step_name: str,
) -> Figure:
    """One task's metric against steps and against wall time."""
    metric = results[0].metric
    dashed: dict[str, dict[str, Any]] = {
        label: {"color": str(0.15 + 0.2 * (place % 3)), "dashes": _DASHES[place % len(_DASHES)]}
        for place, label in enumerate(references)
    }
    legend = [*_legend(results, colors), *dashed.items()]
    if any(result.unfinished for result in results):
        legend.append(("an unfinished run", {"color": "gray", **_UNFINISHED}))
    panels = Panels(2, 2, legend + [("threshold", _GUIDE)] * bool(np.isfinite(threshold)), 3.0)
    by_step, by_time = panels.axes
    for result in results:
        color = colors[result.group.label]
        if (band := result.band(metric)) is not None:
            _draw_band(by_step, band.steps, band, color)
            _draw_band(by_time, band.seconds, band, color)
        singles = [(run, _UNFINISHED) for run in result.unfinished]
        if 1 < len(result.runs) < SEEDS_FOR_INTERVAL:
            singles += [(run, {"linewidth": 0.6, "alpha": 0.6}) for run in result.runs]
        for run, style in singles:
            steps, seconds, values = run.curve(metric)
            by_step.plot(steps, values, color=color, **style)
            by_time.plot(seconds, values, color=color, **style)

    last = max(run.last_step for result in results for run in result.runs + result.unfinished)
    for label, band in references.items():
        # Cut at the runs' end, so that a long reference does not squeeze them.
        steps = np.append(band.steps[band.steps < last], min(last, band.steps[-1]))
        if steps[0] >= band.steps[0]:
            by_step.plot(steps, np.interp(steps, band.steps, band.value), **dashed[label])
    for axes, name in zip(panels.axes, (step_name, "wall time (s)"), strict=True):
        if np.isfinite(threshold):
            axes.axhline(threshold, **_GUIDE)
        axes.set(title=wrap(results[0].group.task, 60), xlabel=name, ylabel=metric)
        if results[0].sign < 0:
            log_scale_if_wide(axes)
    count_ticks(by_step.xaxis)
    return panels.figure


def model_errors(results: Sequence[Result], colors: Colors, names: Mapping[str, str]) -> Figure:
    """A panel for each metric of `names`, which gives its title."""
    panels = Panels(len(names), 3, _legend(results, colors), 2.0, 0.7)
    for axes, (metric, name) in zip(panels.axes, names.items(), strict=True):
        for result in results:
            if (band := result.band(metric)) is not None:
                _draw_band(axes, band.steps, band, colors[result.group.label])
        axes.set(title=name, xlabel="real steps")
        count_ticks(axes.xaxis)
        log_scale_if_wide(axes)
    return panels.figure


def intervals(estimates: Mapping[str, Estimate], name: str, guide: float | None = None) -> Figure:
    """A row for each estimate, with its interval."""
    labels = [wrap(label, 60) for label in estimates]
    row_height = 0.12 + 0.16 * max(1 + label.count("\n") for label in labels)
    panels = Panels(1, 1, height=0.2 + row_height * len(labels), left=label_width(labels))
    axes, rows = panels.axes[0], np.arange(len(labels))
    value, low, high = np.array(list(estimates.values())).T
    axes.hlines(rows, low, high, linewidth=7, alpha=0.4)
    axes.plot(value, rows, "o", color="tab:blue")
    axes.set_yticks(rows, labels)
    axes.set(xlabel=name, ylim=(len(labels) - 0.4, -0.6))
    if guide is not None:
        axes.axvline(guide, **_GUIDE)
        axes.set_xlim(-0.02, 1.02)
    return panels.figure


def closed_loop(traces: Mapping[str, dict[str, Any]], colors: Mapping[str, str]) -> Figure:
    """Each controller's controlled variables above its actions, on one time axis."""
    first = next(iter(traces.values()))
    variables = min(first["controlled"].shape[1], MOST_CHANNELS)
    actions = min(first["actions"].shape[1], MOST_CHANNELS)
    legend = [(label, {"color": colors[label]}) for label in traces]
    panels = Panels(variables + actions, 1, [*legend, ("set point", _GUIDE)], 1.9)
    for label, trace in traces.items():
        times = trace["dt"] * np.arange(len(trace["actions"]) + 1)
        style: dict[str, Any] = {"color": colors[label], "linewidth": 1.1}
        for axes, series in zip(panels.axes[:variables], trace["controlled"].T, strict=False):
            # With or without the value at the reset, the last one follows the last action.
            axes.plot(times[-len(series) :], series, **style)
        for axes, series in zip(panels.axes[variables:], trace["actions"].T, strict=False):
            axes.plot(times, np.append(series, series[-1]), drawstyle="steps-post", **style)
    for place, axes in enumerate(panels.axes):
        if place < variables:
            axes.axhline(first["set_point"][place], **_GUIDE)
        name = first["labels"][place] if place < variables else f"action {place - variables}"
        axes.set(xlabel=f"time ({first['time_unit']})", ylabel=wrap(str(name), 30))
    return panels.figure


def _legend(results: Sequence[Result], colors: Colors) -> list[tuple[str, dict[str, Any]]]:
    return [
        (f"{result.group.label} (n={len(result.runs)})", {"color": colors[result.group.label]})
        for result in results
    ]


def _draw_band(axes: Axes, x: np.ndarray, band: Band, color: str) -> None:
    axes.plot(x, band.value, color=color, marker="o" if len(x) == 1 else "")
    if np.isfinite(band.low).all():
        axes.fill_between(x, band.low, band.high, color=color, alpha=0.18, linewidth=0)
