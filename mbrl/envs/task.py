"""The one adapter between a Gymnasium environment and an agent."""

import random
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from mbrl.data import Experience
from mbrl.envs.set_points import SetPoints
from mbrl.envs.spaces import Flattener, checked_action_space
from mbrl.errors import InputError


class Task:
    """Flat float64 observations, actions in [-1, 1], and episodes that can be replayed."""

    def __init__(self, env: gym.Env, set_points: SetPoints | None = None) -> None:
        space = checked_action_space(env)
        self.set_points, self._flattener = set_points, Flattener(env.observation_space)
        self.env, self.action_space = env, space
        self.low, self.high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
        self.state_size = self._flattener.size
        self.action_size = len(self.low)
        self.observation = np.zeros(self.state_size)
        self.info: dict[str, Any] = {}
        self.episode_seed = 0
        self.episode_actions: list[np.ndarray] = []
        self.episode_return = 0.0

    @property
    def step_limit(self) -> int | None:
        return self.env.spec.max_episode_steps if self.env.spec else None

    def reset(self, seed: int) -> np.ndarray:
        # Some simulators draw from a global stream and ignore the seed they are given.
        random.seed(seed)
        np.random.seed(seed)
        self.action_space.seed(seed)
        raw, self.info = self.env.reset(seed=seed)
        self.episode_seed, self.episode_actions, self.episode_return = seed, [], 0.0
        self.observation = self._flatten(raw)
        return self.observation

    def step(self, action: np.ndarray) -> Experience:
        action = np.asarray(action, dtype=float)
        raw, reward, terminated, truncated, self.info = self.env.step(self.to_task_units(action))
        self.episode_actions.append(action)
        reward = np.asarray(reward, dtype=float).item()
        self._require_finite("reward", reward)
        self.episode_return += reward
        before, self.observation = self.observation, self._flatten(raw)
        return Experience(
            before, action, self.observation, reward, bool(terminated), bool(truncated)
        )

    def to_task_units(self, action: np.ndarray) -> np.ndarray:
        scaled = self.low + 0.5 * (action + 1) * (self.high - self.low)
        scaled = np.minimum(np.maximum(scaled, self.low), self.high)
        return scaled.astype(self.action_space.dtype).reshape(self.action_space.shape)

    def state_dict(self) -> dict[str, Any]:
        """The episode so far. Simulators cannot be copied in general, but they can be replayed."""
        return {
            "seed": self.episode_seed,
            "actions": torch.from_numpy(np.array(self.episode_actions)),
            "observation": torch.from_numpy(self.observation),
        }

    def replay(self, state: dict[str, Any]) -> bool:
        """Replay a saved episode. Returns whether the task came to the same observation."""
        self.reset(state["seed"])
        for action in state["actions"].numpy():
            experience = self.step(action)
            if experience.terminated or experience.truncated:
                return False
        return np.array_equal(self.observation, state["observation"].numpy())

    def _flatten(self, raw: Any) -> np.ndarray:
        observation = self._flattener(raw)
        self._require_finite("observation", observation)
        return observation

    def _require_finite(self, name: str, values: np.ndarray | float) -> None:
        if not np.isfinite(values).all():
            where = np.flatnonzero(~np.isfinite(values)).tolist()
            raise InputError(
                f"the task returned a non-finite {name} (NaN or infinity)"
                + (f" at index {where}" if np.ndim(values) else "")
                + f" on step {len(self.episode_actions)} of an episode"
            )
