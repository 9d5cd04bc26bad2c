"""When the MuJoCo v5 tasks end: next states (..., state_size) -> bool (...)."""

import torch
from torch import Tensor


def never(state: Tensor) -> Tensor:
    return torch.zeros_like(state[..., 0], dtype=torch.bool)


def inverted_pendulum(state: Tensor) -> Tensor:
    return ~(state[..., 1].abs() <= 0.2)


def inverted_double_pendulum(state: Tensor) -> Tensor:
    sin1, sin2, cos1, cos2 = state[..., 1:5].unbind(-1)
    tip_height = 0.6 * cos1 + 0.6 * (cos1 * cos2 - sin1 * sin2)
    return ~(tip_height > 1)


def hopper(state: Tensor) -> Tensor:
    return ~((state[..., 0] > 0.7) & (state[..., 1].abs() < 0.2))


def walker2d(state: Tensor) -> Tensor:
    return ~((state[..., 0] > 0.8) & (state[..., 0] < 2) & (state[..., 1].abs() < 1))


def ant(state: Tensor) -> Tensor:
    return ~((state[..., 0] >= 0.2) & (state[..., 0] <= 1))


def humanoid(state: Tensor) -> Tensor:
    return ~((state[..., 0] > 1) & (state[..., 0] < 2))
