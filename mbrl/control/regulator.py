"""Deterministic problems of steering a plant to the origin, and how well a policy does on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from mbrl.control.lq import LQSolution, lq_exact
from mbrl.envs.lq_problem import LQProblem, StochasticLQ
from mbrl.errors import InputError

# States (batch, n) and actions (batch, m), in float64 -> next states (batch, n), or costs (batch,).
PlantFunction = Callable[[Tensor, Tensor], Tensor]
# States (batch, n) -> actions (batch, m).
Policy = Callable[[Tensor], Tensor]

_PROBES = 1000


@dataclass(frozen=True)
class Regulator:
    """Minimise Σ γᵗ `cost`(x, u) under x′ = `step`(x, u). The origin is a rest point of no cost.

    Methods learn on states within ±`state_range`, and try actions of about ±`action_range`. A
    policy is scored over `horizon` steps from `start`, and against `riccati` if there is one.
    """

    step: PlantFunction
    cost: PlantFunction
    state_range: Sequence[float]
    action_range: Sequence[float]
    start: Sequence[float]
    discount: float = 1.0
    horizon: int = 25
    riccati: LQSolution | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not 0 <= self.discount <= 1:
            raise InputError(f"discount must be a number from 0 to 1, not {self.discount}")
        if not min(self.state_range, default=0) > 0 or not min(self.action_range, default=0) > 0:
            raise InputError("state_range and action_range must hold numbers above 0")
        n, m = len(self.state_range), len(self.action_range)
        if len(self.start) != n or (np.abs(self.start) > self.state_range).any():
            raise InputError(f"start {self.start} must lie within state_range {self.state_range}")
        origin = torch.zeros(3, n + m, dtype=torch.float64).split([n, m], -1)
        for name, shape in (("step", (3, n)), ("cost", (3,))):
            try:
                result = torch.as_tensor(getattr(self, name)(*origin))
            except (RuntimeError, IndexError, ValueError) as error:
                raise InputError(f"{name} fails on {n} states and {m} actions: {error}") from error
            if result.shape != shape:
                raise InputError(
                    f"{name} must return shape {shape} for a batch of 3, not {tuple(result.shape)}"
                )
            if not result.abs().max() < 1e-9:
                raise InputError(
                    f"{name} must be 0 at the origin: measure states and actions from rest"
                )

    @cached_property
    def state_unit(self) -> Tensor:
        return torch.tensor(self.state_range, dtype=torch.float64)

    @cached_property
    def action_unit(self) -> Tensor:
        return torch.tensor(self.action_range, dtype=torch.float64)

    @cached_property
    def probes(self) -> Tensor:
        """Fixed states (count, n), spread evenly over the range."""
        points = torch.quasirandom.SobolEngine(len(self.state_range)).draw(_PROBES)
        return (2 * points - 1) * self.state_unit

    @torch.no_grad()
    def rollout(self, policy: Policy, batch: int = 1) -> tuple[Tensor, Tensor, Tensor]:
        """From the start: states (horizon, batch, n), actions, and total costs (batch,)."""
        state = torch.tensor(self.start, dtype=torch.float64).expand(batch, -1)
        states, actions, total = [], [], torch.zeros(batch, dtype=torch.float64)
        for time in range(self.horizon):
            states.append(state)
            actions.append(policy(state))
            total += self.discount**time * self.cost(state, actions[-1])
            state = self.step(state, actions[-1])
        return torch.stack(states), torch.stack(actions), total.nan_to_num(np.inf, np.inf)

    @cached_property
    def uncontrolled_cost(self) -> float:
        idle = torch.zeros(1, len(self.action_range), dtype=torch.float64)
        return float(self.rollout(lambda state: idle)[2])

    @cached_property
    def optimal(self) -> tuple[Tensor, Tensor, Tensor]:
        """The rollout of the Riccati gain, or else of the best plan that BFGS finds from u = 0."""
        if self.riccati:
            gain = torch.from_numpy(self.riccati.gain)
            return self.rollout(lambda state: state @ gain.T)
        size, nudge = self.horizon * len(self.action_range), 1e-6

        def follow(plans: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
            actions = torch.from_numpy(plans).view(len(plans), self.horizon, -1) * self.action_unit
            upcoming = iter(actions.unbind(1))
            return self.rollout(lambda state: next(upcoming), len(plans))

        def cost_and_slope(plan: np.ndarray) -> tuple[float, np.ndarray]:
            # Central differences in one batch, since the plant may be a black box.
            nudges = nudge * np.concatenate([np.zeros((1, size)), np.eye(size), -np.eye(size)])
            costs = follow(plan + nudges)[2].log1p().numpy()
            return costs[0], (costs[1 : size + 1] - costs[size + 1 :]) / (2 * nudge)

        with np.errstate(invalid="ignore"):
            best = minimize(cost_and_slope, np.zeros(size), jac=True, method="BFGS", tol=1e-8)
        return follow(best.x[None])

    @torch.no_grad()
    def scores(self, policy: Policy) -> dict[str, float]:
        """`error` is that of the gain, or without a Riccati gain the share of the gap left open."""
        cost, best = float(self.rollout(policy)[2]), float(self.optimal[2])
        scores = {"cost": cost, "cost/optimal": best, "cost/uncontrolled": self.uncontrolled_cost}
        if 1e-9 * best < (gap := self.uncontrolled_cost - best) < np.inf:
            scores |= {"gap_closed": 1 - (cost - best) / gap, "error": (cost - best) / gap}
        if self.riccati and (size := np.linalg.norm(self.riccati.gain)):
            best_actions = self.probes @ torch.from_numpy(self.riccati.gain).T
            scores |= {
                "error": float(np.linalg.norm(self.linear_gain(policy) - self.riccati.gain) / size),
                "error/policy": float((policy(self.probes) - best_actions).norm())
                / float(best_actions.norm()),
            }
        return {key: value for key, value in scores.items() if np.isfinite(value)}

    @torch.no_grad()
    def linear_gain(self, policy: Policy) -> np.ndarray:
        """The G (m, n) for which u = Gx is nearest to the policy over the range."""
        return np.linalg.lstsq(self.probes.numpy(), policy(self.probes).numpy(), rcond=None)[0].T


@dataclass(frozen=True)
class RegulatorSolution:
    """`policy` maps float64 states (batch, n) to actions (batch, m)."""

    problem: Regulator
    policy: Policy
    scores: dict[str, float]

    def summary(self) -> dict[str, Any]:
        return self.scores | {"gain": self.problem.linear_gain(self.policy).tolist()}


def as_regulator(problem: Regulator | LQProblem) -> Regulator:
    """An LQ problem's ranges are those over which each state or action alone costs 1."""
    if isinstance(problem, Regulator):
        return problem
    if (
        not isinstance(problem, StochasticLQ)
        or problem.dynamics_terms[1:].any()
        or problem.temperature
    ):
        raise InputError(
            "this method needs a problem without noise and with temperature 0, such as lqr or "
            "nonlinear. For this one use lq_exact or lq_q_learning."
        )
    dynamics, cost = (torch.from_numpy(m[0]) for m in (problem.dynamics_terms, problem.cost_terms))
    riccati, n = lq_exact(problem), problem.state_size
    # The diagonal of Q, where a state or an action is free in N but not in its consequences.
    weights = np.where(cost.diagonal() > 0, cost.diagonal(), riccati.Q.diagonal())
    ranges = np.where(weights > 0, weights, 1) ** -0.5

    def stage_cost(state: Tensor, action: Tensor) -> Tensor:
        joint = torch.cat([state, action], -1)
        return (joint @ cost * joint).sum(-1)

    return Regulator(
        step=lambda state, action: torch.cat([state, action], -1) @ dynamics.T,
        cost=stage_cost,
        state_range=ranges[:n].tolist(),
        action_range=ranges[n:].tolist(),
        start=(ranges[:n] * (-1) ** np.arange(n)).tolist(),
        discount=problem.discount,
        horizon=max(25, riccati.iterations),
        riccati=riccati,
    )


def nonlinear_benchmark(
    action_cost: float = 0.04,
    start: Sequence[float] = (1.0, 1.5),
    state_range: Sequence[float] = (2.0, 1.6),
    action_range: Sequence[float] = (3.0,),
    discount: float = 1.0,
    horizon: int = 25,
) -> Regulator:
    """x₁′ = 0.2 x₁ exp(x₂²) and x₂′ = 0.3 x₂³ − 0.2u, at a cost of ‖x‖² + `action_cost` u²."""

    def step(state: Tensor, action: Tensor) -> Tensor:
        (x1, x2), (u,) = state.unbind(-1), action.unbind(-1)
        return torch.stack([0.2 * x1 * x2.square().exp(), 0.3 * x2**3 - 0.2 * u], -1)

    def cost(state: Tensor, action: Tensor) -> Tensor:
        return state.square().sum(-1) + action_cost * action.square().sum(-1)

    return Regulator(step, cost, state_range, action_range, start, discount, horizon)
