"""Redraws the convergence figures of the two papers on LQ control, into docs/figures."""

from functools import partial

import matplotlib
import numpy as np
from tables import ROOT, SEEDS

from mbrl.analysis.control_plots import curve
from mbrl.analysis.figures import STYLE, Panels, log_axes
from mbrl.control import StochasticLQ, lq_exact, lq_iteration, lq_q_learning
from mbrl.control.lq import stochastic_approximation

PROBLEMS = ("lq2", "lq3")
TITLES = {"error": "relative error of Q", "value/K0": "K₀"}
RUN = {"iterations": 2000, "seed": SEEDS[0]}
# The papers' own recursion: the targets are renewed at every step.
q_learning = partial(lq_q_learning, step_scale=5, lag=0, **RUN)
SOLVERS = {
    "iteration, 200 samples": partial(lq_iteration, **RUN),
    "Q-learning, 200 samples": q_learning,
    "Q-learning, 1 sample": partial(q_learning, samples=1),
    "200 samples, step t/(5+t) as printed": partial(
        stochastic_approximation, step_size=lambda t: (t + 1) / (t + 6), samples=200, **RUN
    ),
}


def history(solve, problem):
    rows = []
    solve(problem, report=lambda step, metrics: rows.append({"env_step": step, **metrics}))
    return rows


def plot(axes, name, metric, histories):
    for (label, rows), width in zip(histories.items(), np.linspace(2.2, 1, 4), strict=True):
        curve(axes, rows, metric, label=label, linewidth=width)
    axes.set_title(f"{name}: {TITLES[metric]}")
    log_axes(axes, y=metric == "error")


def solvers():
    panels = Panels(4, 2)
    for name, (error, constant) in zip(PROBLEMS, np.reshape(panels.axes, (2, 2)), strict=True):
        problem = StochasticLQ.example(name)
        histories = {label: history(solve, problem) for label, solve in SOLVERS.items()}
        plot(error, name, "error", histories)
        plot(constant, name, "value/K0", histories)
        constant.axhline(lq_exact(problem).K0, color="black", linestyle=":", label="exact")
    constant.legend()
    return panels.figure


def settings():
    panels = Panels(6, 3)
    for name, row in zip(PROBLEMS, np.reshape(panels.axes, (2, 3)), strict=True):
        example = partial(StochasticLQ.example, name)
        by_samples = {
            f"s = {samples}": history(partial(q_learning, samples=samples), example())
            for samples in (1, 10, 200, 2000)
        }
        by_weight = {
            f"λ = {weight}": history(q_learning, example(temperature=weight))
            for weight in (0, 1, 5, 10)
        }
        plot(row[0], name, "error", by_samples)
        plot(row[1], name, "error", by_weight)
        plot(row[2], name, "value/K0", by_weight)
        for axes in row[:2]:
            axes.legend()
    return panels.figure


if __name__ == "__main__":
    with matplotlib.rc_context(STYLE):
        for draw in (solvers, settings):
            draw().savefig(ROOT / "docs" / "figures" / f"control-{draw.__name__}.png", dpi=90)
