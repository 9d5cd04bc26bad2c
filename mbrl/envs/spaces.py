"""Which Gymnasium spaces an agent can work with, and their flat form."""

from typing import Any

import gymnasium as gym
import numpy as np

from mbrl.errors import InputError


def checked_action_space(env: gym.Env) -> gym.spaces.Box:
    """Refuses a task whose actions or observations no agent could use."""
    space = env.action_space
    if not isinstance(space, gym.spaces.Box) or not np.issubdtype(space.dtype, np.floating):
        raise InputError(
            f"the task's actions are {space}. Discrete actions are not supported: "
            "they must be a continuous Box."
        )
    if not space.is_bounded():
        raise InputError(f"the task's actions are unbounded: {space}. Give its Box finite bounds.")
    if not env.observation_space.is_np_flattenable:
        raise InputError(f"the task's observations have no fixed size: {env.observation_space}")
    return space


class Flattener:
    """From a space's own observations to float64 vectors of length `size`."""

    def __init__(self, space: gym.Space) -> None:
        self.space, self.size = space, gym.spaces.flatdim(space)

    def __call__(self, raw: Any) -> np.ndarray:
        # A Box is taken as it comes: casting to its declared type could lose digits.
        is_box = isinstance(self.space, gym.spaces.Box)
        flat = np.array(raw if is_box else gym.spaces.flatten(self.space, raw), dtype=float).ravel()
        if len(flat) != self.size:
            raise InputError(
                f"the task returned {len(flat)} observations, but declares {self.size}"
            )
        return flat

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        box: Any = gym.spaces.flatten_space(self.space)
        return box.low.astype(float), box.high.astype(float)
