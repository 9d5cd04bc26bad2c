"""Transitions, and their packed form: one float64 row each, so a batch is a single gather."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Experience(NamedTuple):
    """One real step, with flat float64 observations and the action in [-1, 1]."""

    observation: np.ndarray
    action: np.ndarray
    next_observation: np.ndarray
    reward: float
    terminated: bool
    truncated: bool


class Transitions(NamedTuple):
    """States are (..., state_size) in the task's units, actions (..., action_size) in [-1, 1].

    `reward` and `terminated` are (...). A time limit is not a termination.
    """

    state: Tensor
    action: Tensor
    next_state: Tensor
    reward: Tensor
    terminated: Tensor

    def pack(self) -> Tensor:
        """-> rows (..., 2 * state_size + action_size + 2)."""
        columns = (*self[:3], self.reward[..., None], self.terminated[..., None])
        return torch.cat([column.double() for column in columns], -1)

    @classmethod
    def unpack(cls, rows: Tensor, state_size: int) -> Transitions:
        """Views of packed rows."""
        return cls(
            rows[..., :state_size],
            rows[..., state_size : -2 - state_size],
            rows[..., -2 - state_size : -2],
            rows[..., -2],
            rows[..., -1],
        )
