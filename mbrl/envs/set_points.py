"""What a task is to hold where."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from mbrl.errors import InputError

Numbers = float | Sequence[float]


class SetPoints:
    """The `controlled` entries of `env`'s flat observation, and the values that they should have.

    `tolerance` is the band that counts as settled. With `incremental`, an action is a change of the
    actuator's position. The environment's `dt`, `time_unit` and `observation_names` are used if it
    has them.
    """

    def __init__(
        self,
        env: gym.Env,
        controlled: int | Sequence[int],
        set_point: Numbers,
        tolerance: Numbers | None = None,
        incremental: bool = False,
    ) -> None:
        size = gym.spaces.flatdim(env.observation_space)
        self.controlled = np.atleast_1d(controlled)
        if not len(self.controlled) or len({*self.controlled} & {*range(size)}) < len(self):
            raise InputError(
                f"env.controlled must be distinct indices from 0 to {size - 1} into the task's "
                f"observation, not {controlled}"
            )
        self.values = self._for_each("set_point", set_point)
        self.tolerance = None if tolerance is None else self._for_each("tolerance", tolerance)
        self.incremental = incremental
        dt = _attribute(env, "dt")
        self.dt = float(dt or 1)
        self.time_unit = str(_attribute(env, "time_unit") or ("time units" if dt else "steps"))
        names = _attribute(env, "observation_names") or [f"observation {i}" for i in range(size)]
        self.labels = [str(names[index]) for index in self.controlled]

    def __len__(self) -> int:
        return len(self.controlled)

    def true_values(self, observation: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        """The controlled variables: free of sensor noise if `info` has a `true_observation`."""
        return np.ravel(info.get("true_observation", observation))[self.controlled]

    def _for_each(self, key: str, numbers: Numbers) -> np.ndarray:
        values = np.array(numbers, dtype=float)
        if values.ndim and len(values) != len(self):
            raise InputError(
                f"env.{key} has {len(values)} values, but env.controlled names {len(self)}"
            )
        return np.full(len(self), values)


def _attribute(env: gym.Env, name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
