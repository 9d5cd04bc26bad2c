"""Choosing PID gains by replaying the disturbances of recorded episodes.

Episodes differ by more than good gains differ from the best, so scoring each candidate on new ones
would take thousands. Here a regression splits the record into the plant's response and what else
moved it, and every candidate then meets those same disturbances.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import optimize

from mbrl.agents.pid_law import Gains, start_loops, step_loops

# A loop's settings, as the optimiser sees them: asinh of the gain, which has a sign and is
# logarithmic when large; ln of the integral time; asinh of the derivative time; smoothing; bias.
_LOWEST = np.array([-8.0, -2.0, 0.0, 0.0, -1.0])
_HIGHEST = np.array([8.0, 8.0, 5.0, 0.95, 1.0])
SETTINGS, _DERIVATIVE_SETTINGS = len(_LOWEST), slice(2, 4)
# Below this gain, per typical error, the gain's scale is linear.
_SMALL_GAIN = 0.05
_LAGS, _POWERS = (2, 4, 8, 16, 32, 64), (1, 2, 3)
# The weight of steps whose lags reach back before their episode.
_EARLY_WEIGHT = 0.03
_REPLAY_STEPS, _RESPONSE_STEPS = 1000, 100
# In typical errors: an unstable candidate stops here, short of overflow.
_LARGEST_ERROR = 1e3


class Record(NamedTuple):
    """An episode's errors (steps + 1, controlled), each near 1 in size, and actions in [-1, 1]."""

    errors: np.ndarray
    actions: np.ndarray


def gains_from(settings: np.ndarray) -> Gains:
    """(SETTINGS, ..., action_size) -> gains on errors that are near 1 in size."""
    gain, integral_time, derivative_time, smoothing, bias = settings
    gain = _SMALL_GAIN * np.sinh(gain)
    return Gains(
        gain, gain / np.exp(integral_time), gain * np.sinh(derivative_time), smoothing, bias
    )


class Regression:
    """The next error, linear in the last `lags` errors and in `powers` powers of the actions."""

    def __init__(self, records: Sequence[Record], lags: int, powers: int) -> None:
        self.records, self.lags, self.powers = records, lags, powers
        past = np.concatenate([self._past(record) for record in records])
        inputs = np.column_stack([past, np.ones(len(past))])
        targets = np.concatenate([record.errors[1:] for record in records])
        ages = np.concatenate([np.arange(len(record.actions)) for record in records])
        weights = np.where(ages < lags - 1, _EARLY_WEIGHT, 1)[:, None]
        solution = np.linalg.lstsq(weights * inputs, weights * targets, rcond=1e-8)[0]
        self.coefficients = solution[:-1]
        self.disturbances = np.split(
            targets - past @ self.coefficients, np.flatnonzero(ages == 0)[1:]
        )
        self.squared_errors = (targets - inputs @ solution) ** 2
        self.ages = ages

    @classmethod
    def select(cls, records: Sequence[Record]) -> Regression:
        """The lags and powers with the lowest Bayesian information criterion."""
        errors, actions = (part.shape[1] for part in records[0])
        lengths = np.array([len(record.actions) for record in records])
        sizes = [
            (lags, powers)
            for lags, powers in product(_LAGS, _POWERS)
            if (lengths - lags).clip(0).sum() >= 5 * lags * (errors + powers * actions)
        ]
        fits = [cls(records, *size) for size in sizes or [(1, 1)]]
        judged = fits[0].ages >= fits[-1].lags - 1

        def criterion(fit: Regression) -> float:
            # The floor keeps rounding from deciding among exact fits.
            misfit = np.log(fit.squared_errors[judged].mean(0) + 1e-10).sum()
            return judged.sum() * misfit + np.log(judged.sum()) * fit.coefficients.size

        return min(fits, key=criterion)

    def terms(self, errors: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """(..., controlled) and (..., action_size) -> one step's terms (..., width)."""
        terms = [errors, actions]
        for _ in range(1, self.powers):
            terms.append(terms[-1] * actions)
        return np.concatenate(terms, -1)

    def _past(self, record: Record) -> np.ndarray:
        """Each step's lagged terms, oldest first: (steps, lags * width)."""
        resting = self.terms(record.errors[0], 0 * record.actions[0])
        terms = np.vstack([*[resting] * (self.lags - 1), self.terms(record.errors[:-1], record[1])])
        return sliding_window_view(terms, (self.lags, len(resting))).reshape(len(record[1]), -1)

    def step_responses(self) -> np.ndarray:
        """Each error's mean response to a small step in each action: (controlled, action_size)."""
        errors, actions = (part.shape[1] for part in self.records[0])
        size = 0.1
        error = total = np.zeros((actions, errors))
        past = np.zeros((actions, len(self.coefficients)))
        for _ in range(min(_RESPONSE_STEPS, int(self.ages.max()) + 1)):
            terms = self.terms(error, size * np.eye(actions))
            past = np.hstack([past[:, terms.shape[1] :], terms])
            error = past @ self.coefficients
            total = total + error
        return total.T / size


def pair_loops(model: Regression) -> np.ndarray:
    """Which action answers which error, by relative gains: 0 or 1, (controlled, action_size)."""
    responses = model.step_responses()
    relative_gains = responses * np.linalg.pinv(responses).T
    pairing = np.zeros_like(responses)
    pairing[optimize.linear_sum_assignment(relative_gains, maximize=True)] = 1
    return pairing


class Replay:
    """Scores settings by the mean absolute error that they would have left in the records."""

    def __init__(self, model: Regression, pairing: np.ndarray, incremental: bool) -> None:
        self.model, self.pairing, self.incremental = model, pairing, incremental
        pieces = [piece[:_REPLAY_STEPS] for piece in model.disturbances]
        shape = (max(map(len, pieces)), len(pieces), len(pairing))
        self.disturbances, self.running = np.zeros(shape), np.zeros(shape)
        for episode, piece in enumerate(pieces):
            self.disturbances[: len(piece), episode] = piece
            self.running[: len(piece), episode] = 1
        self.starts = np.array([record.errors[0] for record in model.records])

    def __call__(self, candidates: np.ndarray) -> np.ndarray:
        """(SETTINGS * action_size, count) -> (count,)."""
        model, count = self.model, candidates.shape[1]
        settings = candidates.T.reshape(count, 1, SETTINGS, -1).repeat(len(self.starts), 1)
        gains = gains_from(np.moveaxis(settings, 2, 0).reshape(SETTINGS, -1, settings.shape[-1]))
        error = np.tile(self.starts, (count, 1))
        memory = start_loops(gains, error @ self.pairing)
        resting = model.terms(error, 0 * gains.bias).T
        # A ring of past terms, one column for each candidate and episode.
        width, past = len(resting), np.tile(resting, (model.lags, 1))
        coefficients = np.tile(model.coefficients.T, 2)
        total = np.zeros(count)
        for step, (disturbance, running) in enumerate(
            zip(self.disturbances, self.running, strict=True)
        ):
            action, memory = step_loops(gains, memory, error.dot(self.pairing), self.incremental)
            newest = step % model.lags * width
            past[newest : newest + width] = model.terms(error, action).T
            turn = len(past) - newest - width
            response = (coefficients[:, turn : turn + len(past)] @ past).T
            error = response.reshape(count, -1) + disturbance.ravel()
            error = error.clip(-_LARGEST_ERROR, _LARGEST_ERROR)
            total += np.abs(error) @ running.ravel()
            error = error.reshape(response.shape)
        return total / self.running.sum()


def best_settings(
    replay: Replay, around: np.ndarray | None, reach: float, derivative: bool, seed: int
) -> np.ndarray:
    """Search everywhere, or within `reach` of `around`. Settings are (SETTINGS, action_size)."""
    shape = (SETTINGS, replay.pairing.shape[1])
    lowest, highest = (np.tile(limit[:, None], shape[1]) for limit in (_LOWEST, _HIGHEST))
    highest[_DERIVATIVE_SETTINGS] *= derivative
    if around is not None:
        lowest, highest = np.maximum(lowest, around - reach), np.minimum(highest, around + reach)
    random = np.random.default_rng(seed)
    count, generations = (60, 40) if around is None else (30, 20)
    population = random.uniform(lowest, highest, (count, *shape))
    if around is not None:
        population[0] = around
    result = optimize.differential_evolution(
        replay,
        optimize.Bounds(lowest.ravel(), highest.ravel()),
        init=population.reshape(count, -1),
        maxiter=generations * shape[1],
        tol=1e-3,
        polish=False,
        updating="deferred",
        vectorized=True,
        rng=random,
    )
    return result.x.reshape(shape)
