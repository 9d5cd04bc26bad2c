"""A synthetic drum that wets a stream of material: it describes no real plant."""

import math
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np

from mbrl.errors import require_choice

_READINGS, _POSITIONS, _DEAD_STEPS = 5, 4, 3
_START, _START_VALVE, _OPEN_VALVE, _LARGEST_MOVE = 18.5, 2.0, 4.0, 0.2
_INLET, _LAG_SECONDS = 14.5, 40.0


class Drum(gym.Env):
    """Hold the outlet moisture (%) while the inlet's drifts, through 30 s of dead time and a lag.

    The action moves the water valve by up to ±0.2. The observation is the last 5 readings, then the
    last 4 valve positions, each oldest first; `observation="paper"` has the readings alone.
    `noise=False` stops the drift and the sensor's noise.
    """

    dt, time_unit = 10.0, "s"
    observation_names = (
        *(f"moisture {age} steps ago (%)" for age in range(_READINGS - 1, 0, -1)),
        "outlet moisture (%)",
        *(f"valve {age} steps ago" for age in range(_POSITIONS - 1, 0, -1)),
        "valve",
    )

    def __init__(
        self, set_point: float = _START, observation: str = "full", noise: bool = True
    ) -> None:
        require_choice("the drum's observation", observation, ("full", "paper"))
        self.set_point, self.noise = float(set_point), noise
        self.size = _READINGS + (_POSITIONS if observation == "full" else 0)
        high = np.repeat([100, _OPEN_VALVE], [_READINGS, _POSITIONS])[: self.size]
        self.observation_space = gym.spaces.Box(0, high, dtype=np.float64)
        self.action_space = gym.spaces.Box(-_LARGEST_MOVE, _LARGEST_MOVE, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.drift = self.inlet_offset = 0.0
        self.in_transit = deque([_START] * _DEAD_STEPS)
        self.moistures = deque([_START] * _READINGS, _READINGS)
        self.readings = self.moistures.copy()
        self.valves = deque([_START_VALVE] * _POSITIONS, _POSITIONS)
        return self._observe()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        drift_draw, sensor_draw = (self.noise * self.np_random.standard_normal(2)).tolist()
        move = _clip(np.asarray(action).item(), -_LARGEST_MOVE, _LARGEST_MOVE)
        valve = _clip(self.valves[-1] + move, 0, _OPEN_VALVE)
        self.drift = 0.9 * self.drift + 0.015 * drift_draw
        self.inlet_offset = _clip(0.98 * self.inlet_offset + self.drift, -2, 2)
        self.in_transit.append(_INLET + self.inlet_offset + 2.5 * valve / (1 + 0.125 * valve))
        moisture = self.moistures[-1]
        moisture += (1 - math.exp(-self.dt / _LAG_SECONDS)) * (self.in_transit.popleft() - moisture)
        self.valves.append(valve)
        self.moistures.append(moisture)
        self.readings.append(moisture + 0.03 * sensor_draw)
        observation, info = self._observe()
        reward = reward_rule(None, None, observation, self.set_point)
        return observation, float(reward), False, False, info

    def _observe(self) -> tuple[np.ndarray, dict]:
        measured, true = (
            np.array([*values, *self.valves][: self.size])
            for values in (self.readings, self.moistures)
        )
        return measured, {"true_observation": true}


def reward_rule(state: Any, action: Any, next_state: Any, set_point: float = _START) -> Any:
    """Minus the summed errors of the readings, for arrays or tensors."""
    return -abs(next_state[..., :_READINGS] - set_point).sum(-1)


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
