"""Scoring plans by sampling trajectories through the ensemble."""

import math
from functools import partial

import torch
from torch import Tensor

from mbrl.agents.planners import Score
from mbrl.dynamics import Ensemble
from mbrl.nn import Runtime
from mbrl.nn.frozen import FrozenMLP

# The particles' states, their returns so far, and whether they still run
Progress = tuple[Tensor, Tensor, Tensor]
# Batches come in few sizes, since oneDNN builds a kernel for each.
_ROW_STEP = 32


class TrajectorySampler:
    """Each plan is followed by `particles` trajectories, shared equally among the elites.

    A particle keeps its member throughout, and earns nothing after it terminates. `particles` is
    rounded up to a multiple of the elites.
    """

    def __init__(self, model: Ensemble, runtime: Runtime, particles: int) -> None:
        self.model, self.elites = model, len(model.elites)
        self.copies = math.ceil(particles / self.elites)
        self.freezes = runtime.device.type == "cpu" and not model.net.layer_norm
        self.features = runtime.compile(model.features)
        self.advance = runtime.compile(partial(_advance, model))

    def scorer(self, state: Tensor) -> Score:
        """Scores plans from `state` (state_size,), under the model as it now is."""
        net = FrozenMLP(self.model.net, self.model.elites) if self.freezes else None
        return partial(self._score, net, state)

    def _score(self, net: FrozenMLP | None, state: Tensor, plans: Tensor) -> Tensor:
        # Rows are ordered by elite, copy and plan.
        actions = plans.transpose(0, 1).double().repeat(1, self.elites * self.copies, 1)
        states = state.expand(actions.shape[1], -1)
        returns = states.new_zeros(len(states))
        running = torch.ones_like(returns, dtype=torch.bool)
        for step, action in enumerate(actions):
            raw = [self._run(net, states, action, running, first=not step)] if net else []
            states, returns, running = self.advance(states, action, returns, running, *raw)
        means = returns.view(-1, len(plans)).mean(0)
        # A plan under which the model diverged ranks below all others.
        finite = means.isfinite()
        worst = torch.where(finite, means, math.inf).min().nan_to_num(posinf=0)
        return torch.where(finite, means, worst - worst.abs() - 1)

    def _run(
        self, net: FrozenMLP, states: Tensor, actions: Tensor, running: Tensor, first: bool
    ) -> Tensor:
        """The nets' answers, (elites, rows, outputs). Those for ended particles mean nothing."""
        features = self.features(states, actions).unflatten(0, (self.elites, -1))
        if first:
            # A plan's copies are still alike.
            return net(features.chunk(self.copies, 1)[0]).repeat(1, self.copies, 1)
        running = running.view(self.elites, -1)
        needed = _ROW_STEP * (int(running.sum(1).max()) // _ROW_STEP + 1)
        if needed >= running.shape[1]:
            return net(features)
        rows = running.argsort(descending=True, stable=True)[:, :needed]
        raw = net(features.take_along_dim(rows[..., None], 1))
        answers = raw.new_zeros(*running.shape, raw.shape[-1])
        return answers.scatter_(1, rows[..., None].expand_as(raw), raw)


def _advance(
    model: Ensemble, states: Tensor, actions: Tensor, returns: Tensor, running: Tensor, *raw: Tensor
) -> Progress:
    step = model.step(states, actions, *raw)
    returns = returns + torch.where(running, step.reward, 0)
    return step.next_state, returns, running & ~step.terminated.bool()
