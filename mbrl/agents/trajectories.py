"""Scoring plans by sampling trajectories through the ensemble."""

import copy
import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from mbrl.agents.planners import Score
from mbrl.dynamics import Ensemble
from mbrl.nn import Runtime, StackedMLP

# States, actions, returns so far and whether still running -> the same after a step, less actions
Advance = Callable[[Tensor, Tensor, Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]

_ONEDNN_ACTIVATIONS = {"relu": "relu", "silu": "swish", "tanh": "tanh"}
# More rows than this for one member no longer stay in the cache from layer to layer.
_MEMBER_ROWS = 2048


class TrajectorySampler:
    """Each plan is followed by `particles` trajectories, shared equally among the elites.

    A particle keeps its member throughout, and earns nothing after it terminates. `particles` is
    rounded up to a multiple of the elites.
    """

    def __init__(self, model: Ensemble, runtime: Runtime, particles: int) -> None:
        self.model, self.elites = model, len(model.elites)
        self.copies = math.ceil(particles / self.elites)
        on_onednn = runtime.device.type == "cpu" and torch.backends.mkldnn.is_available()
        self.packs = on_onednn and not model.net.layer_norm
        self.compiled = runtime.compile(partial(_advance, model))

    def scorer(self, state: Tensor) -> Score:
        """Scores plans from `state` (state_size,), under the model as it now is."""
        if not self.packs:
            return partial(self._score, self.compiled, self.compiled, state)
        net = PackedNet(self.model.net, self.model.elites, str(self.model.arguments["activation"]))
        # At the first step, a member's particles for one plan are all alike.
        first, later = _with_net(self.model, Repeated(net, self.copies)), _with_net(self.model, net)
        return partial(self._score, partial(_advance, first), partial(_advance, later), state)

    def _score(self, first: Advance, later: Advance, state: Tensor, plans: Tensor) -> Tensor:
        # Rows are ordered by elite, copy and plan.
        actions = plans.transpose(0, 1).double().repeat(1, self.elites * self.copies, 1)
        states = state.expand(actions.shape[1], -1)
        returns = states.new_zeros(len(states))
        running = torch.ones_like(returns, dtype=torch.bool)
        for step, action in enumerate(actions):
            states, returns, running = (later if step else first)(states, action, returns, running)
        means = returns.view(-1, len(plans)).mean(0)
        # A plan under which the model diverged ranks below all others.
        finite = means.isfinite()
        worst = torch.where(finite, means, math.inf).min().nan_to_num(posinf=0)
        return torch.where(finite, means, worst - worst.abs() - 1)


def _advance(
    model: Ensemble, states: Tensor, actions: Tensor, returns: Tensor, running: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    step = model.step(states, actions)
    returns = returns + torch.where(running, step.reward, 0)
    return step.next_state, returns, running & ~step.terminated.bool()


def _with_net(model: Ensemble, net: nn.Module) -> Ensemble:
    """A view of the model that computes with another net."""
    view = copy.copy(model)
    view._modules = model._modules | {"net": net}
    return view


class PackedNet(nn.Module):
    """Some members of a net, frozen in oneDNN's own layout, with each activation fused in."""

    def __init__(self, net: StackedMLP, members: Tensor, activation: str) -> None:
        super().__init__()
        self.dtype = net.dtype
        pack = torch.ops.mkldnn._reorder_linear_weight
        after = [*[_ONEDNN_ACTIVATIONS[activation]] * (len(net.weights) - 1), "none"]
        self.layers = [
            [
                (
                    pack(weight[member].T.to(net.dtype).contiguous()),
                    bias[member, 0].to(net.dtype),
                    name,
                )
                for weight, bias, name in zip(net.weights, net.biases, after, strict=True)
            ]
            for member in members.tolist()
        ]

    def forward(self, inputs: Tensor, **_: object) -> Tensor:
        """(members, batch, in) -> (members, batch, out), float32."""
        linear, outputs = torch.ops.mkldnn._linear_pointwise.default, []
        for rows, layers in zip(inputs.to(self.dtype), self.layers, strict=True):
            for x in rows.tensor_split(math.ceil(len(rows) / _MEMBER_ROWS)):
                for weight, bias, activation in layers:
                    x = linear(x, weight, bias, activation, [], "")
                outputs.append(x)
        return torch.cat(outputs).float().unflatten(0, inputs.shape[:2])


class Repeated(nn.Module):
    """For batches that are `copies` repeats of the same rows, which it computes once."""

    def __init__(self, net: PackedNet, copies: int) -> None:
        super().__init__()
        self.net, self.copies = net, copies

    def forward(self, inputs: Tensor, **_: object) -> Tensor:
        return self.net(inputs.chunk(self.copies, 1)[0]).repeat(1, self.copies, 1)
