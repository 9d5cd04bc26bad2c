"""Wrappers that append to the flat observation, so indices into it and rules on it stay valid."""

from typing import Any

import gymnasium as gym
import numpy as np

from mbrl.envs.history import HistoryWindow
from mbrl.envs.spaces import Flattener, checked_action_space

_DISTRACTOR_LIMIT = 20.0
# Above 1, so that the distractors never come to rest.
_DISTRACTOR_GROWTH = 1.2


class History(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Appends the last `length` observations and actions, as `HistoryWindow` lays them out."""

    def __init__(self, env: gym.Env, length: int) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, length=length)
        gym.Wrapper.__init__(self, env)
        actions = checked_action_space(env)
        self.flatten = Flattener(env.observation_space)
        self.window = HistoryWindow(length, actions.low, actions.high)
        action_bounds = actions.low, actions.high
        low, high = map(self.window.filled, self.flatten.bounds(), action_bounds, strict=True)
        self.observation_space = gym.spaces.Box(low, high, dtype=np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        raw, info = self.env.reset(seed=seed, options=options)
        return self.window.reset(self.flatten(raw)), info

    def step(self, action: np.ndarray) -> Any:
        # Copied first: a simulator may rescale its action in place.
        applied = np.array(action)
        raw, *rest = self.env.step(action)
        return self.window.push(applied, self.flatten(raw)), *rest


class Distractors(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Appends `count` dimensions that bear on nothing, to use up a model's capacity.

    They follow x ← Ax + 0.1 sin(Bx), and are drawn afresh when one passes ±20. The random A and B
    depend on `count` alone, so training and evaluation see the same system.
    """

    def __init__(self, env: gym.Env, count: int) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, count=count)
        gym.Wrapper.__init__(self, env)
        checked_action_space(env)
        self.flatten = Flattener(env.observation_space)
        linear, self.frequencies = np.random.default_rng(count).normal(size=(2, count, count))
        self.linear = _DISTRACTOR_GROWTH * linear / np.abs(np.linalg.eigvals(linear)).max()
        # A stream apart from the task's, whose episodes then stay as they are without distractors.
        self.random = np.random.default_rng()
        self.values = np.zeros(count)
        low, high = self.flatten.bounds()
        limit = np.full(count, _DISTRACTOR_LIMIT)
        self.observation_space = gym.spaces.Box(
            np.append(low, -limit), np.append(high, limit), dtype=np.float64
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        raw, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self.random = np.random.default_rng(seed).spawn(1)[0]
        self.values = self.random.normal(size=len(self.values))
        return np.append(self.flatten(raw), self.values), info

    def step(self, action: np.ndarray) -> Any:
        raw, *rest = self.env.step(action)
        return np.append(self.flatten(raw), self.advance()), *rest

    def advance(self) -> np.ndarray:
        """Step the distractors alone. Returns their new values."""
        self.values = self.linear @ self.values + 0.1 * np.sin(self.frequencies @ self.values)
        if np.abs(self.values).max() > _DISTRACTOR_LIMIT:
            self.values = self.random.normal(size=len(self.values))
        return self.values
