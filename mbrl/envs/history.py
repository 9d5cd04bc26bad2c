"""A window of past observations and actions, which makes dead time visible to an agent."""

import numpy as np
from numpy.typing import ArrayLike


class HistoryWindow:
    """The flat observation, then `length` pairs of an earlier observation and the action after it.

    Pairs are newest first, and actions are in the task's units, between `low` and `high`. Before an
    episode's start the window holds its first observation and the middle of the action range.
    """

    def __init__(self, length: int, low: ArrayLike, high: ArrayLike) -> None:
        self.length = length
        self.middle = 0.5 * (_flat(low) + _flat(high))
        self.values = np.empty(0)

    def reset(self, observation: ArrayLike) -> np.ndarray:
        """Start an episode. Returns the window."""
        self.values = self.filled(observation, self.middle)
        return self.values.copy()

    def push(self, action: ArrayLike, observation: ArrayLike) -> np.ndarray:
        """Add the action just applied and the observation that followed. Returns the window."""
        observation = _flat(observation)
        previous, older = self.values[: len(observation)], self.values[len(observation) :]
        moved = np.concatenate([observation, previous, _flat(action), older])
        self.values = moved[: len(self.values)]
        return self.values.copy()

    def filled(self, observation: ArrayLike, action: ArrayLike) -> np.ndarray:
        """A window in which neither has ever changed."""
        pair = np.concatenate([_flat(observation), _flat(action)])
        return np.concatenate([_flat(observation), np.tile(pair, self.length)])


def _flat(values: ArrayLike) -> np.ndarray:
    return np.asarray(values, dtype=float).ravel()
