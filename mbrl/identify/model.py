"""A plant's model: a linear one in its recent history, plus an ensemble for what that misses."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mbrl.identify.log import Log, Runs

# Predictions stay within this many logged ranges of the logged range, so none can overflow.
_MARGIN = 2.0
_BATCH_VALUES = 4_000_000


class Lags(NamedTuple):
    """How many rows of the states and of the inputs a prediction uses, up to the current one."""

    states: int
    inputs: int

    @property
    def history(self) -> int:
        return max(self)

    def used(self, state_size: int, columns: int, history: int | None = None) -> np.ndarray:
        """Their places in a flattened window (history, columns) whose oldest row is first."""
        age = np.arange(history or self.history)[::-1, None]
        return np.flatnonzero(age < np.where(np.arange(columns) < state_size, *self))


class Scales(NamedTuple):
    """Each column's statistics in the rows that were fitted."""

    mean: np.ndarray
    std: np.ndarray
    """One for a column that never moved."""
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Scales:
        low, high = values.min(0), values.max(0)
        moves = high > low
        return cls(
            np.where(moves, values.mean(0), low), np.where(moves, values.std(0), 1), low, high
        )


@dataclass
class PlantModel:
    """The states' change, in deviations of the states, from the standardised features and a one.

    Windows are (batch, history, columns) in the plant's units, oldest row first. `layers` are the
    ensemble's weights and biases, as NumPy arrays because a simulator's step is too small for
    torch. Members differ in their nets and by `offsets` to the linear part, which sum to zero.
    """

    state_size: int
    lags: Lags
    scales: Scales
    coefficients: np.ndarray
    """(features + 1, state_size)."""
    offsets: np.ndarray | None = None
    """(members, features + 1, state_size)."""
    layers: list[tuple[np.ndarray, np.ndarray]] | None = None
    noise: np.ndarray | None = None
    """(state_size, state_size): standard normal draws times this are a step's noise."""
    usual_disagreement: float = 1.0

    @property
    def history(self) -> int:
        return self.lags.history

    @property
    def members(self) -> int:
        return 1 if self.offsets is None else len(self.offsets)

    @cached_property
    def used(self) -> np.ndarray:
        return self.lags.used(self.state_size, len(self.scales.mean))

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.scales.low[: self.state_size], self.scales.high[: self.state_size]
        return low - _MARGIN * (high - low), high + _MARGIN * (high - low)

    def features(self, windows: np.ndarray) -> np.ndarray:
        """-> (batch, features + 1)."""
        standard = (windows - self.scales.mean) / self.scales.std
        features = np.ones((len(windows), len(self.used) + 1))
        features[:, :-1] = standard.reshape(len(windows), -1)[:, self.used]
        return features

    def changes(self, features: np.ndarray) -> np.ndarray:
        """Each member's change (members, batch, state_size), in deviations of the states."""
        linear = (
            self.coefficients[None] if self.offsets is None else self.coefficients + self.offsets
        )
        changes = features @ linear
        if self.layers is None:
            return changes
        x = features[:, :-1].astype(np.float32)
        for weight, bias in self.layers[:-1]:
            x = np.tanh(x @ weight + bias)
        return changes + x @ self.layers[-1][0] + self.layers[-1][1]

    def advance(self, windows: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The next states (batch, state_size)."""
        size = self.state_size
        states = windows[:, -1, :size] + change * self.scales.std[:size]
        return np.minimum(np.maximum(states, self.bounds[0]), self.bounds[1])

    def simulate(self, stretches: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """Run freely on the inputs of (batch, history + steps, columns), from its first states.

        Returns (batch, steps, state_size). With `rng`, each run follows one member, with noise.
        """
        stretches, size, history = stretches.copy(), self.state_size, self.history
        runs = np.arange(len(stretches))
        for step in range(stretches.shape[1] - history):
            windows = stretches[:, step : step + history]
            changes = self.changes(self.features(windows))
            if rng is None or self.noise is None:
                change = changes.sum(0) / len(changes)
            else:
                noise = rng.standard_normal((len(runs), size)) @ self.noise
                change = changes[runs % len(changes), runs] + noise
            stretches[:, step + history, :size] = self.advance(windows, change)
        return stretches[:, history:, :size]

    def predict(self, log: Log, runs: Runs) -> np.ndarray:
        """The free-running states at `runs.rows`: (rows, state_size)."""
        predicted = np.empty((runs.steps.sum(), self.state_size))
        places = runs.steps.cumsum() - runs.steps
        # Runs of like length go together, so that padding takes little time and memory.
        lengths = np.frexp(runs.steps)[1]
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            values = len(alike) * (2.0**length + self.history) * log.values.shape[1]
            for chosen in np.array_split(alike, min(len(alike), int(values / _BATCH_VALUES) + 1)):
                batch = runs.take(chosen)
                states = self.simulate(log.stretches(batch, self.history))
                rows = places[chosen, None] + np.arange(states.shape[1])
                predicted[rows[batch.mask]] = states[batch.mask]
        return predicted

    def errors(self, log: Log, runs: Runs) -> np.ndarray:
        """Predicted less logged states at `runs.rows`."""
        return self.predict(log, runs) - log.values[runs.rows, : self.state_size]


def disagreement(changes: np.ndarray) -> np.ndarray:
    """The members' spread: (members, batch, state_size) -> (batch,)."""
    apart = changes - changes.sum(0) / len(changes)
    return np.sqrt(np.einsum("mbs,mbs->b", apart, apart) / len(changes))
