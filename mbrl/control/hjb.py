"""Value iteration on the discrete-time HJB equation, over a grid of cubic splines."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from scipy.interpolate import NdBSpline, make_interp_spline
from torch import Tensor

from mbrl.control.progress import Report
from mbrl.control.regulator import Regulator, RegulatorSolution, as_regulator
from mbrl.envs.lq_problem import LQProblem
from mbrl.errors import InputError

MAX_GRID_POINTS = 1_000_000
_SWEEPS = 50
_REPORT_SPACING = 1.1


class GridFunction:
    """Interpolates `values` (points, ..., points, outputs), given on an even grid over ±`unit`.

    Outside it grows along rays with the power `degree`. That is exact for a linear plant, and
    unlike a cubic's extrapolation it does not amplify errors.
    """

    def __init__(self, values: Tensor, unit: Tensor, degree: int) -> None:
        self.unit, self.degree = unit, degree
        axis, coefficients = np.linspace(-1, 1, len(values)), values.numpy()
        for dimension in range(len(unit)):
            spline = make_interp_spline(axis, coefficients, axis=dimension)
            coefficients = np.moveaxis(spline.c, 0, dimension)
        self.spline = NdBSpline((spline.t,) * len(unit), coefficients, 3)

    def __call__(self, states: Tensor) -> Tensor:
        """(batch, n) -> (batch, outputs)."""
        scaled = states / self.unit
        reach = scaled.abs().amax(-1, keepdim=True).clamp(min=1)
        return torch.from_numpy(self.spline((scaled / reach).numpy())) * reach**self.degree


@torch.no_grad()
def value_iteration(
    problem: Regulator | LQProblem,
    points: int = 41,
    tolerance: float = 1e-7,
    max_iterations: int = 2000,
    report: Report | None = None,
) -> RegulatorSolution:
    """From V = 0, repeat V ← min_u [U + γV(x′)] until it changes by under `tolerance` of its peak.

    The grid has `points` along each state. The plant is only sampled, never differentiated.
    """
    problem = as_regulator(problem)
    unit, n = problem.state_unit, len(problem.state_range)
    if points < 5 or points % 2 == 0:
        raise InputError(f"points must be odd, to include the origin, and at least 5, not {points}")
    if points**n > MAX_GRID_POINTS:
        raise InputError(
            f"{points} points along {n} states pass the limit of {MAX_GRID_POINTS:,} grid points: "
            "use fewer points, or an adaptive critic"
        )
    axis = torch.linspace(-1, 1, points, dtype=torch.float64)
    states, shape = torch.cartesian_prod(*[axis] * n).view(-1, n) * unit, (*[points] * n, -1)
    values = torch.zeros(len(states), dtype=torch.float64)
    actions = torch.zeros(len(states), len(problem.action_range), dtype=torch.float64)

    def backup(value: GridFunction, tried: Tensor) -> Tensor:
        future = value(problem.step(states, tried))[:, 0]
        return problem.cost(states, tried) + problem.discount * future

    due = 0.0
    for iteration in range(1, max_iterations + 1):
        before, objective = values, partial(backup, GridFunction(values.view(shape), unit, 2))
        actions, values = _descend(objective, actions, problem.action_unit, tolerance)
        if not values.max() < 1e100:
            break
        change = float((values - before).abs().max() / values.max().clamp(min=1e-300))
        settled = change < tolerance
        if settled or (report and iteration >= due):
            due = iteration * _REPORT_SPACING
            policy = GridFunction(actions.view(shape), unit, 1)
            start = torch.tensor([problem.start], dtype=torch.float64)
            estimate = float(GridFunction(values.view(shape), unit, 2)(start))
            scores = {"value/start": estimate, "value/change": change} | problem.scores(policy)
            if report:
                report(iteration, scores)
            if settled:
                return RegulatorSolution(problem, policy, scores)
    raise InputError(
        f"the value is still growing after {iteration} iterations: from part of state_range the "
        "plant cannot be brought to rest, or max_iterations is too low"
    )


def _descend(
    objective: Callable[[Tensor], Tensor], actions: Tensor, unit: Tensor, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Minimise each row's `objective` by Newton steps along one action at a time, from `actions`.

    A step that does not help is dropped, and that row's next one is shorter.
    """
    values, trust = objective(actions), torch.ones(len(actions), dtype=torch.float64)
    for _ in range(_SWEEPS):
        promised = 0.0
        for nudge in torch.diag(1e-3 * unit):
            above, below = objective(actions + nudge), objective(actions - nudge)
            slope, curvature = (above - below) / 2, (above + below - 2 * values).abs()
            step = trust * (-slope / curvature).nan_to_num(0, 0, 0)
            tried = actions + step[:, None] * nudge
            tried_values = objective(tried)
            better = tried_values < values
            promised = max(promised, float((step * slope).abs().max()))
            actions = torch.where(better[:, None], tried, actions)
            values = torch.where(better, tried_values, values)
            trust = torch.where(better, 2 * trust, trust / 4).clamp(max=1)
        if promised <= 0.1 * tolerance * values.max():
            break
    return actions, values
