"""HDP, DHP, GDHP and their action-dependent forms, as one actor-critic."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mbrl.control.anchored import AnchoredNet
from mbrl.control.plant_model import ModelFit
from mbrl.control.progress import Report
from mbrl.control.regulator import PlantFunction, Regulator, RegulatorSolution, as_regulator
from mbrl.envs.lq_problem import LQProblem
from mbrl.errors import DivergedError, InputError, require_choice
from mbrl.nn import Adam

_REPORTS = 20
# Errors count relative to their target plus this share of the typical cost.
_FLOOR = 0.1


class AdaptiveCritic(nn.Module):
    """The critic sees x, or (x, u) if `action_dependent`, and learns its value and its slope.

    `value_weight` is β, the value's share of the loss: 1 is HDP, 0 is DHP, and GDHP lies between.
    At 0 the critic's output is the slope itself. `model` stands for the plant.
    """

    def __init__(
        self,
        problem: Regulator,
        model: PlantFunction,
        action_dependent: bool = False,
        value_weight: float = 1.0,
        hidden: Sequence[int] = (32, 32),
        learning_rate: float = 0.01,
    ) -> None:
        super().__init__()
        if not 0 <= value_weight <= 1:
            raise InputError(f"value_weight must be from 0 to 1, not {value_weight}")
        self.problem, self.model = problem, model
        self.action_dependent, self.value_weight = action_dependent, value_weight
        self.unit = self._critic_input(problem.state_unit, problem.action_unit)
        idle = torch.zeros(len(problem.probes), len(problem.action_range), dtype=torch.float64)
        self.cost_unit = float(problem.cost(problem.probes, idle).mean()) or 1.0
        state_size = len(problem.state_range)
        self.actor = AnchoredNet(problem.state_unit, problem.action_unit, state_size, hidden)
        features = torch.full((2 * len(self.unit) + 4,), self.cost_unit**0.5, dtype=torch.float64)
        outputs = features if value_weight else self.cost_unit / self.unit
        self.critic = AnchoredNet(self.unit, outputs, state_size, hidden)
        self.optimizer = Adam(self.parameters(), learning_rate)

    def value(self, inputs: Tensor) -> Tensor:
        """J or Q (batch,). As a sum of squares it is least at the origin, like the true one."""
        return self.critic(inputs).square().sum(-1)

    def losses(self, states: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The critic's and the actor's, at states (batch, n). `noise` (batch, m) explores."""
        states = states.detach().requires_grad_()
        actions = self.actor(states)
        if self.action_dependent:
            # ADHDP has no slope to learn, so its plant may be a black box.
            inputs = torch.cat([states, actions + noise], -1).detach()
            inputs.requires_grad_(self.value_weight < 1)
            target = self._backup(*inputs.split([states.shape[1], actions.shape[1]], -1))
            greedy = torch.cat([states, actions], -1).detach().requires_grad_()
            action_slope = _slope(self._cost_to_go(greedy), greedy)[:, states.shape[1] :]
            slope_target = _slope(target, inputs) if self.value_weight < 1 else None
        else:
            inputs, target = states, self._backup(states, actions)
            slope_target, action_slope = torch.autograd.grad(
                target.sum(), [states, actions], retain_graph=True
            )
        actor_loss = (action_slope * actions).sum(-1).mean() / self.cost_unit
        return self._critic_loss(inputs.detach(), target.detach(), slope_target), actor_loss

    def update(self, states: Tensor, noise: Tensor) -> Tensor:
        """One step for both nets. Returns the critic's loss."""
        critic_loss, actor_loss = self.losses(states, noise)
        self.optimizer.minimize(critic_loss + actor_loss)
        return critic_loss.detach()

    def _critic_input(self, states: Tensor, actions: Tensor) -> Tensor:
        return torch.cat([states, actions], -1) if self.action_dependent else states

    def _cost_to_go(self, inputs: Tensor) -> Tensor:
        """The value, or for a critic of slopes a stand-in that has the same slope."""
        if self.value_weight:
            return self.value(inputs)
        with torch.no_grad():
            slope = self.critic(inputs)
        return (slope * inputs).sum(-1)

    def _backup(self, states: Tensor, actions: Tensor) -> Tensor:
        """U + γJ′. Differentiating it gives every target, with no explicit Jacobian."""
        following = self.model(states, actions)
        if self.action_dependent:
            following = torch.cat([following, self.actor(following)], -1)
        future = self._cost_to_go(following)
        return self.problem.cost(states, actions) + self.problem.discount * future

    def _critic_loss(self, inputs: Tensor, target: Tensor, slope_target: Tensor | None) -> Tensor:
        loss = torch.zeros(())
        if self.value_weight:
            value = self.value(inputs.requires_grad_(self.value_weight < 1))
            size = target + _FLOOR * self.cost_unit
            loss = self.value_weight * ((value - target) / size).square().mean()
        if self.value_weight < 1 and slope_target is not None:
            slope = _slope(value, inputs, True) if self.value_weight else self.critic(inputs)
            errors = ((slope - slope_target) * self.unit).square().sum(-1)
            size = (slope_target * self.unit).square().sum(-1) + (_FLOOR * self.cost_unit) ** 2
            loss = loss + (1 - self.value_weight) * (errors / size).mean()
        return loss / 2


def _slope(values: Tensor, inputs: Tensor, differentiable: bool = False) -> Tensor:
    return torch.autograd.grad(values.sum(), inputs, create_graph=differentiable)[0]


def adaptive_critic(
    problem: Regulator | LQProblem,
    action_dependent: bool = False,
    value_weight: float = 1.0,
    plant: str = "given",
    model: ModelFit | None = None,
    hidden: Sequence[int] = (32, 32),
    iterations: int = 1000,
    batch_size: int = 256,
    learning_rate: float = 0.01,
    exploration: float = 1.5,
    seed: int = 0,
    report: Report | None = None,
) -> RegulatorSolution:
    """Train an `AdaptiveCritic` on states drawn evenly from the problem's range.

    With `plant="learned"` it trains on a neural model, fitted as `model` says. An
    action-dependent critic tries actions within ±`exploration` action ranges of the policy's.
    """
    require_choice("plant", plant, ("given", "learned"))
    problem = as_regulator(problem)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        if plant == "learned":
            step, scores = (model or ModelFit()).fit(problem)
        else:
            step, scores = problem.step, {}
            if not (action_dependent and value_weight == 1):
                _require_gradients(problem)
        learner = AdaptiveCritic(
            problem, step, action_dependent, value_weight, hidden, learning_rate
        )
        for iteration in range(1, iterations + 1):
            remaining = (1 + math.cos(math.pi * (iteration - 1) / iterations)) / 2
            learner.optimizer.learning_rate.fill_(learning_rate * remaining)
            states = 2 * torch.rand(batch_size, len(problem.state_range)) - 1
            noise = exploration * (2 * torch.rand(batch_size, len(problem.action_range)) - 1)
            loss = learner.update(states * problem.state_unit, noise * problem.action_unit).item()
            if not math.isfinite(loss):
                raise DivergedError(
                    f"the critic diverged at iteration {iteration}: lower the learning_rate, or "
                    "narrow the state_range to where the plant can be controlled"
                )
            if report and (iterations - iteration) % math.ceil(iterations / _REPORTS) == 0:
                report(iteration, {"loss/critic": loss} | scores | problem.scores(learner.actor))
    actor = learner.actor.requires_grad_(False)
    return RegulatorSolution(problem, actor, scores | problem.scores(actor))


def _require_gradients(problem: Regulator) -> None:
    actions = torch.zeros(1, len(problem.action_range), dtype=torch.float64, requires_grad=True)
    try:
        differentiable = problem.step(problem.probes[:1], actions).requires_grad
    except RuntimeError:
        differentiable = False
    if not differentiable:
        raise InputError("torch cannot differentiate the plant's step: set plant to learned")
