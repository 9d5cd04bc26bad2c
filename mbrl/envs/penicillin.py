"""Temperature control of the fed-batch fermenter of Birol, Ündey and Çinar (2002), at pH 5."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from mbrl.errors import InputError, require_choice

if TYPE_CHECKING:
    from torch import Tensor

# Biomass, substrate, dissolved O2 and penicillin (g/L), volume (L), CO2 (mmol/L), temperature (K).
State = Sequence[float]

# The nominal batch at 100 h, 0.85 K too warm.
START = (9.363, 0.06166, 1.116, 0.5503, 99.93, 1.835, 298.35)
_START_SPREAD = 0.15  # K
FEED = 0.042  # L/h
# Runge-Kutta is unstable on the oxygen balance above 0.0218 h.
_SUBSTEP = 0.0125
_PEAK_GROWTH = 0.092 / (1 + 1e-10 / 1e-5 + 1e-5 / 7e-5)
_GAS_CONSTANT = 1.987

# The unobserved heat load, in cal/h, and the hours over which it forgets its past.
_MEAN_LOAD, _LOAD_SPREAD, _LOAD_RANGE, _LOAD_HOURS = 6e4, 1.5e4, (1e4, 1.2e5), 4.0
_TRIP_ERROR, _TRIP_REWARD = 2.0, -1000.0
# What each reward pays within 0.05 K, and from there to 0.2 K.
_BANDS = {"monotone": (100, 50), "literal": (50, 100), "tracking": None}


def rates(state: State, feed: float, cooling: float, load: float) -> State:
    """The state's change per hour, for feed and cooling water in L/h and a heat load in cal/h."""
    biomass, substrate, oxygen, penicillin, volume, _, temperature = state
    energy = _GAS_CONSTANT * temperature
    arrhenius = 7e3 * math.exp(-5100 / energy) - 1e33 * math.exp(-50000 / energy)
    growth = _PEAK_GROWTH * substrate / (0.15 * biomass + substrate) * arrhenius
    production = 0.005 * substrate / (2e-4 + substrate + substrate * substrate / 0.1)
    aeration = 70 * 8.6**0.5 * (30 / volume) ** 0.4
    evaporation = 1e-4 * volume * (math.exp(0.05 * (temperature - 273)) - 1)
    dilution = (feed - evaporation) / volume
    biomass_rate = (growth - dilution) * biomass
    substrate_use = (growth / 0.45 + production / 0.9 + 0.014) * biomass
    oxygen_use = (growth / 0.04 + production / 0.2 + 0.467) * biomass
    reaction_heat = volume * (60 * biomass_rate + 1.6783e-4 * biomass)
    # The published a Fc^1.6 / (Fc + a Fc^0.6 / 2000), reduced so that it holds at zero flow.
    conductance = 1000 * cooling / (cooling**0.4 + 0.5)
    net_heat = reaction_heat + load - conductance * (temperature - 290)
    return (
        biomass_rate,
        600 * feed / volume - substrate_use - dilution * substrate,
        aeration * (1.16 - oxygen) - oxygen_use - dilution * oxygen,
        production * biomass - (0.04 + dilution) * penicillin,
        feed - evaporation,
        0.143 * biomass_rate + 4e-7 * biomass + 1e-4,
        feed / volume * (296 - temperature) + net_heat / (1500 * volume),
    )


def advance(state: State, hours: float, feed: float, cooling: float, load: float) -> State:
    """Classic Runge-Kutta, on Python floats: for seven values they are faster than arrays."""
    count = math.ceil(hours / _SUBSTEP)
    step = hours / count

    def rates_ahead(slopes: State, time: float) -> State:
        ahead = [value + time * slope for value, slope in zip(state, slopes, strict=True)]
        return rates(ahead, feed, cooling, load)

    for _ in range(count):
        first = rates(state, feed, cooling, load)
        second = rates_ahead(first, step / 2)
        third = rates_ahead(second, step / 2)
        fourth = rates_ahead(third, step)
        state = [
            value + step / 6 * (a + 2 * (b + c) + d)
            for value, a, b, c, d in zip(state, first, second, third, fourth, strict=True)
        ]
    return state


def error_reward(error: Any, kind: str) -> Any:
    """The reward for a temperature error, a number or a tensor."""
    size = abs(error)
    tripped = size >= _TRIP_ERROR
    reward = _TRIP_REWARD * tripped - size * (size < _TRIP_ERROR)
    if (bands := _BANDS[kind]) is None:
        return reward
    inner, outer = bands
    return inner * (size < 0.05) + outer * ((size >= 0.05) & (size < 0.2)) + reward * (size >= 0.2)


def reward_rule(
    state: Tensor, action: Tensor, next_state: Tensor, kind: str = "monotone"
) -> Tensor:
    """The reward from the measured error, which is off the true one by the sensor's 0.01 K."""
    return error_reward(next_state[..., 6], kind)


class Fermenter(gym.Env):
    """Cool from 298.35 K to the set point and stay there, under a wandering heat load.

    An action u in [-1, 1] is 100 (u + 1) L/h of cooling water for a quarter of an hour. An error of
    2 K ends the batch. `noise=False` fixes the start and the load, and makes the sensors exact.
    """

    dt, time_unit = 0.25, "h"
    observation_names = (
        "dissolved oxygen (g/L)",
        "biomass (g/L)",
        "penicillin (g/L)",
        "volume (L)",
        "carbon dioxide (mmol/L)",
        "temperature (K)",
        "temperature error (K)",
    )

    def __init__(
        self, reward: str = "monotone", set_point: float = 297.5, noise: bool = True
    ) -> None:
        require_choice("env.reward", reward, _BANDS)
        if not abs(set_point - START[-1]) < _TRIP_ERROR - _START_SPREAD:
            raise InputError(
                f"a set point of {set_point} K would trip the fermenter at once: it starts at "
                f"{START[-1]} ± {_START_SPREAD} K and trips at an error of {_TRIP_ERROR} K"
            )
        self.reward, self.set_point, self.noise = reward, float(set_point), noise
        low, high = np.array([[0, 0, 0, 0, 0, 273, -100], [2, 100, 10, 200, 10, 373, 100]])
        self.observation_space = gym.spaces.Box(low, high, dtype=np.float64)
        self.action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        spread = np.multiply(START, (0.05, 0, 0, 0.05, 0.02, 0, 0))
        spread[-1] = _START_SPREAD
        self.state: State = (START + self.noise * self.np_random.uniform(-spread, spread)).tolist()
        self.load = _MEAN_LOAD
        self._move_load(memory=0)
        return self._observe()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        cooling = 100 * (np.clip(action, -1, 1).item() + 1)
        self.state = advance(self.state, self.dt, FEED, cooling, self.load)
        self._move_load(memory=math.exp(-self.dt / _LOAD_HOURS))
        error = self.state[-1] - self.set_point
        observation, info = self._observe()
        return observation, error_reward(error, self.reward), abs(error) >= _TRIP_ERROR, False, info

    def _move_load(self, memory: float) -> None:
        change = _LOAD_SPREAD * math.sqrt(1 - memory**2) * self.np_random.standard_normal()
        load = _MEAN_LOAD + memory * (self.load - _MEAN_LOAD) + self.noise * change
        self.load = float(np.clip(load, *_LOAD_RANGE))

    def _observe(self) -> tuple[np.ndarray, dict]:
        biomass, _, oxygen, penicillin, volume, gas, temperature = self.state
        error = temperature - self.set_point
        true = np.array([oxygen, biomass, penicillin, volume, gas, temperature, error])
        on_oxygen, on_gas, on_temperature = self.np_random.normal(0, (0.002, 0.06, 0.01))
        offsets = np.array([on_oxygen, 0, 0, 0, on_gas, on_temperature, on_temperature])
        return true + self.noise * offsets, {"true_observation": true}
