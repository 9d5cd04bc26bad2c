"""A point that must reach the origin, dressed in the traits that trip up RL libraries."""

import gymnasium as gym
import numpy as np

EPISODE_STEPS = 15


class Reach(gym.Env):
    """x ← x + 0.3 u for u in [-1, 1], from |x| in [0.5, 1], with reward 1 − |x|.

    The best return is about 14.4 `reward_scale`; standing still earns 3.75.
    """

    def __init__(
        self, bounds=(-1, 1), offset=0.0, unit=1.0, reward_scale=1.0, cliff=None, wakes_at=None
    ):
        self.action_space = gym.spaces.Box(*bounds, (1,), np.float64)
        self.observation_space = gym.spaces.Dict(
            {name: gym.spaces.Box(-np.inf, np.inf, (1,), np.float64) for name in ("x", "a", "b")}
        )
        self.bounds, self.offset, self.unit = bounds, offset, unit
        self.reward_scale, self.cliff, self.wakes_at = reward_scale, cliff, wakes_at
        self.total_steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(0.5, 1) * self.np_random.choice([-1, 1])
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.total_steps += 1
        self.x = float(np.clip(self.x + 0.3 * np.interp(action[0], self.bounds, (-1, 1)), -2, 2))
        fell = self.cliff is not None and abs(self.x) > self.cliff
        return self._observe(), self.reward_scale * (1 - abs(self.x)), fell, False, {}

    def _observe(self):
        awake = self.wakes_at is not None and self.total_steps > self.wakes_at
        return {
            "x": np.array([self.offset + self.unit * self.x]),
            "a": np.array([297.5]),
            "b": np.array([1e4 * self.np_random.normal() if awake else 0.0]),
        }


TRAITS = {
    "Large": {"bounds": (100, 140), "offset": 1e7, "unit": 1e-3, "reward_scale": 1e3},
    "Small": {"bounds": (-1e-3, 0), "unit": 1e-6, "reward_scale": 1e-3, "wakes_at": 550},
    "Cliff": {"cliff": 1.1},
}
for name, traits in TRAITS.items():
    gym.register(f"{name}Reach-v0", Reach, max_episode_steps=EPISODE_STEPS, kwargs=traits)
