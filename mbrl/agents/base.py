"""What the loop knows of an agent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from mbrl.data import Experience, ReplayBuffer

Metrics = dict[str, Tensor | float]


class Agent(nn.Module):
    """All that a resume needs is in `state_dict`; random numbers come from torch's own streams."""

    def act(self, observation: np.ndarray, *, explore: bool, first: bool = False) -> np.ndarray:
        """An action in [-1, 1]. `first` marks the start of an episode.

        Evaluation passes `explore=False` in the middle of training episodes, so an agent with a
        memory keeps one for each value of `explore`.
        """
        raise NotImplementedError

    def observe(self, experience: Experience) -> None:
        """Take in a training step, warm-up included."""
        raise NotImplementedError

    def update(self) -> Metrics:
        """Learn, once for each real step after the warm-up. The loop sums keys under `time/`."""
        raise NotImplementedError


class ReplayAgent(Agent):
    """An agent that stores its real steps and counts its updates."""

    def __init__(self, buffer: ReplayBuffer) -> None:
        super().__init__()
        self.buffer = buffer
        self.updates = 0

    def observe(self, experience: Experience) -> None:
        row = np.concatenate([*experience[:3], (experience.reward, experience.terminated)])
        self.buffer.add(torch.from_numpy(row[None]))

    def get_extra_state(self) -> int:
        return self.updates

    def set_extra_state(self, state: int) -> None:
        self.updates = state


@contextmanager
def timed(metrics: Metrics, phase: str) -> Iterator[None]:
    """Add the block's seconds to `time/<phase>`."""
    start = time.perf_counter()
    yield
    key = f"time/{phase}"
    metrics[key] = metrics.get(key, 0.0) + time.perf_counter() - start
