"""Transitions and where they are kept."""

from mbrl.data.buffer import ReplayBuffer
from mbrl.data.holdout import Holdout
from mbrl.data.transitions import Experience, Transitions

__all__ = ["Experience", "Holdout", "ReplayBuffer", "Transitions"]
