"""The cart-pole with a continuous force."""

import math
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

_GRAVITY, _POLE_MASS, _TOTAL_MASS, _HALF_LENGTH, _FORCE = 9.8, 0.1, 1.1, 0.5, 10.0
_TRACK_LIMIT, _ANGLE_LIMIT = 2.4, math.radians(12)


class CartPole(gym.Env):
    """Pays 1 for each step until the pole passes 12° or the cart 2.4 m. Actions are in [-1, 1]."""

    dt, time_unit = 0.02, "s"
    observation_names = ("position (m)", "speed (m/s)", "angle (rad)", "angular speed (rad/s)")

    def __init__(self) -> None:
        unbounded = np.finfo(np.float32).max
        high = np.array([2 * _TRACK_LIMIT, unbounded, 2 * _ANGLE_LIMIT, unbounded])
        self.observation_space = gym.spaces.Box(-high, high, dtype=np.float64)
        self.action_space = gym.spaces.Box(-1, 1, (1,))
        self.state = np.zeros(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-0.05, 0.05, 4)
        return self.state.copy(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        _, speed, angle, spin = self.state.tolist()
        force = _FORCE * np.clip(action, -1, 1).item()
        sin, cos = math.sin(angle), math.cos(angle)
        push = (force + _POLE_MASS * _HALF_LENGTH * spin**2 * sin) / _TOTAL_MASS
        inertia = _HALF_LENGTH * (4 / 3 - _POLE_MASS * cos**2 / _TOTAL_MASS)
        spin_rate = (_GRAVITY * sin - push * cos) / inertia
        acceleration = push - _POLE_MASS * _HALF_LENGTH * spin_rate * cos / _TOTAL_MASS
        self.state = self.state + self.dt * np.array([speed, acceleration, spin, spin_rate])
        return self.state.copy(), 1.0, bool(termination_rule(self.state)), False, {}


def termination_rule(state: Any) -> Any:
    """For an array or a tensor (..., state_size)."""
    return ~((abs(state[..., 0]) <= _TRACK_LIMIT) & (abs(state[..., 2]) <= _ANGLE_LIMIT))


def reward_rule(state: Tensor, action: Tensor, next_state: Tensor) -> Tensor:
    return next_state.new_ones(next_state.shape[:-1])
