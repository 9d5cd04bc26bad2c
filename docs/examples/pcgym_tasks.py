"""Two plants of the pcgym package as Gymnasium tasks: `CSTR-v0` and `FourTank-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np
import pcgym

STEPS = 60


class PCGymTask(gym.Wrapper):
    """Reports pcgym's time limit as one, and tells the control metrics what they can use."""

    def __init__(self, time_unit: str, **settings: Any) -> None:
        shared = {"N": STEPS + 1, "normalise_a": False, "normalise_o": False, "noise": True}
        super().__init__(pcgym.make_env(shared | settings))
        self.plant: Any = self.env
        self.time_unit = time_unit
        self.observation_names = self.plant.model.info()["states"]

    def step(self, action: np.ndarray) -> Any:
        observation, reward, _, _, _ = self.env.step(action)
        return observation, reward, False, False, {"true_observation": self.plant.state.copy()}


def limits(low: list[float], high: list[float]) -> dict[str, np.ndarray]:
    return {"low": np.array(low, np.float32), "high": np.array(high, np.float32)}


def cstr() -> gym.Env:
    """Bring the concentration from 0.8 to 0.86 mol/L with the jacket's temperature."""
    return PCGymTask(
        "min",
        model="cstr",
        tsim=0.25 * (STEPS + 1),
        SP={"Ca": [0.86] * (STEPS + 1)},
        x0=np.array([0.8, 330, 0.86]),
        o_space=limits([0.7, 300, 0.8], [1, 350, 0.9]),
        a_space=limits([295], [302]),
        r_scale={"Ca": 1e3},
        noise_percentage=0.001,
    )


def four_tank() -> gym.Env:
    """Bring the two upper tanks to 0.5 m and 0.2 m. Each is fed by the other side's pump."""
    return PCGymTask(
        "s",
        model="four_tank",
        tsim=15 * (STEPS + 1),
        SP={"h3": [0.5] * (STEPS + 1), "h4": [0.2] * (STEPS + 1)},
        x0=np.array([0.141, 0.112, 0.072, 0.42, 0.5, 0.2]),
        o_space=limits([0] * 6, [1] * 6),
        a_space=limits([1, 1], [10, 10]),
        r_scale={"h3": 10, "h4": 10},
        noise_percentage=0.01,
    )


gym.register("CSTR-v0", cstr, max_episode_steps=STEPS)
gym.register("FourTank-v0", four_tank, max_episode_steps=STEPS)
