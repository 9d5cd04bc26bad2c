"""A model's predictions and step responses, with their uncertainty."""

from typing import NamedTuple

import numpy as np

from mbrl.identify.log import Log, Runs
from mbrl.identify.model import PlantModel

BAND = 0.9
_DRAWS_PER_MEMBER = 16
_LONGEST_RESPONSE, _SETTLED = 1000, 0.02


class Curves(NamedTuple):
    """The model's course, and the `BAND` of its members' courses: (..., steps, state_size)."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def widened(self, factors: np.ndarray) -> Curves:
        """With each state's band so many times as wide."""
        extra = (factors - 1) * (self.high - self.low) / 2
        return Curves(self.mean, self.low - extra, self.high + extra)

    def widening_for(self, truth: np.ndarray) -> np.ndarray:
        """The factors, of at least 1, at which the band holds its share of `truth`."""
        widths = np.maximum(self.high - self.low, np.finfo(float).eps)
        return np.maximum(np.quantile(abs(2 * truth - self.low - self.high) / widths, BAND, 0), 1)


def predictions(model: PlantModel, log: Log, runs: Runs, seed: int = 0) -> Curves:
    """At `runs.rows`, with the noise of each step in the band."""
    stretches, rng = log.stretches(runs, model.history), np.random.default_rng(seed)
    count = _DRAWS_PER_MEMBER * model.members
    draws = model.simulate(stretches.repeat(count, 0), rng)
    draws = draws.reshape(len(stretches), count, *draws.shape[1:]).swapaxes(0, 1)
    return Curves(model.predict(log, runs), *_band(draws[:, runs.mask]))


def step_responses(model: PlantModel, inputs: list[int], longest: int) -> Curves:
    """The states' change for each unit of a step in each of the columns `inputs`.

    A step is one logged deviation from the log's average. Shapes are (inputs, steps, state_size),
    and end soon after the slowest response has settled.
    """
    steps, sizes = min(longest, _LONGEST_RESPONSE), model.scales.std[inputs]
    resting = np.tile(model.scales.mean, (len(inputs), model.history + steps, 1))
    stepped = resting.copy()
    stepped[np.arange(len(inputs)), model.history - 1 :, inputs] += sizes[:, None]
    mean = (model.simulate(stepped) - model.simulate(resting)) / sizes[:, None, None]
    # With the same draws on both sides, the noise cancels.
    after, before = (
        model.simulate(stretches.repeat(model.members, 0), np.random.default_rng(0))
        for stretches in (stepped, resting)
    )
    members = (after - before).reshape(len(inputs), model.members, steps, -1).swapaxes(0, 1)
    effects = mean * sizes[:, None, None] / model.scales.std[: model.state_size]
    moving = (np.abs(effects - effects[:, -1:]) > _SETTLED * np.abs(effects).max()).any((0, 2))
    shown = int(1.3 * np.flatnonzero(moving).max(initial=0)) + 10
    curves = (mean, *_band(members / sizes[:, None, None]))
    return Curves(*(curve[:, :shown] for curve in curves))


def _band(draws: np.ndarray) -> np.ndarray:
    return np.quantile(draws, [(1 - BAND) / 2, (1 + BAND) / 2], axis=0)
