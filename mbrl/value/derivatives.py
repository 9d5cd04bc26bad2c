"""The gradient and Hessian-vector product of a value function."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from mbrl.errors import InputError

# States (..., state_size) -> values (...), each state on its own.
ValueFunction = Callable[[Tensor], Tensor]


def gradient(value: ValueFunction, states: Tensor) -> Tensor:
    """∇V at each of the states (..., state_size)."""
    return torch.func.grad(lambda x: value(x).sum())(states)


def gradient_and_hvp(
    value: ValueFunction, states: Tensor, directions: Tensor
) -> tuple[Tensor, Tensor]:
    """∇V (batch, state_size) at the states, and ∇²V times directions (members, batch, state_size).

    The Hessian is never formed. Members share the passes that do not depend on the direction, and
    the product is linear in it, so differentiating needs no third derivative.
    """
    if not getattr(value, "smooth", True):
        raise InputError(
            "a second-order loss needs a smooth value function, but this one uses ReLU, whose "
            "Hessian is zero. Set its activation to silu."
        )
    slope, pull_back = torch.func.vjp(partial(gradient, value), states)[:2]
    return slope, torch.vmap(pull_back)(directions)[0]
