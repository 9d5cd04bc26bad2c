"""What all figures share: panels, colours and a legend.

Margins are fixed, since solving a layout costs more than drawing it.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

# For `matplotlib.rc_context`, around both drawing and saving.
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    # A fixed place spares measuring every tick label.
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "grid.color": "#e6e6e6",
    "lines.linewidth": 1.5,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    # Labels are users' text, dollar signs included.
    "text.parse_math": False,
    "text.usetex": False,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}
COLORS = list(TABLEAU_COLORS)

# In inches.
_WIDTH, _PANEL_HEIGHT, _LEFT, _BELOW, _ABOVE = 10.0, 2.3, 0.85, 0.55, 0.35
_CHARACTER, _LINE = 0.075, 0.19


class Panels:
    """`count` axes in rows of `columns`, above a legend of (label, line style) entries."""

    def __init__(
        self,
        count: int,
        columns: int,
        legend: Sequence[tuple[str, dict[str, Any]]] = (),
        height: float = _PANEL_HEIGHT,
        left: float = _LEFT,
    ) -> None:
        labels = [wrap(label, 115) for label, _ in legend]
        longest = max((len(line) for label in labels for line in label.split("\n")), default=0)
        legend_columns = max(1, int(_WIDTH / (0.8 + _CHARACTER * longest)))
        lines = math.ceil(sum(1 + label.count("\n") for label in labels) / legend_columns)
        foot = _LINE * lines + (0.15 if legend else 0)
        rows, columns = math.ceil(count / columns), min(count, columns)
        total = rows * (_ABOVE + height + _BELOW) + foot
        self.figure = Figure((_WIDTH, total))
        cell = (_WIDTH - 0.25) / columns
        self.axes: list[Axes] = []
        for place in range(count):
            row, column = divmod(place, columns)
            top = total - row * (_ABOVE + height + _BELOW) - _ABOVE
            x, y = (column * cell + left) / _WIDTH, (top - height) / total
            axes = self.figure.add_axes((x, y, (cell - left) / _WIDTH, height / total))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
            self.axes.append(axes)
        if legend:
            handles = [Line2D([], [], **style) for _, style in legend]
            self.figure.legend(
                handles,
                labels,
                loc="lower center",
                ncols=legend_columns,
                frameon=False,
                handlelength=3,
            )


def wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder=" …")


def label_width(labels: Sequence[str]) -> float:
    """The left margin that these tick labels need."""
    return 0.3 + _CHARACTER * max(len(line) for label in labels for line in label.split("\n"))


def count_ticks(axis: Axis) -> None:
    """Whole numbers, with k and M for thousands and millions."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axis.set_major_formatter(EngFormatter(sep=""))


def log_axes(axes: Axes, x: bool = True, y: bool = True) -> None:
    # Plain labels: the shared style does not parse the default ones, which are mathtext.
    for wanted, axis, set_scale in (
        (x, axes.xaxis, axes.set_xscale),
        (y, axes.yaxis, axes.set_yscale),
    ):
        if wanted and axis.get_data_interval()[1] > 0:
            set_scale("log")
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")


def log_scale_if_wide(axes: Axes) -> None:
    """For errors, whose small values matter, once their lines are drawn."""
    values = np.concatenate([np.ravel(line.get_ydata()) for line in axes.lines] or [np.zeros(1)])
    if values.min() > 0 and values.max() > 100 * values.min():
        log_axes(axes, x=False)
