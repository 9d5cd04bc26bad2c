"""Rules for the learning rate of IDHP's actor, and the causal wavelet transform that one uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from mbrl.errors import InputError, require_choice

# Called once a step with the tracking errors (..., tracked). Returns the rate, () or (...).
Rate = Callable[[np.ndarray], np.ndarray | float]

_HALF_WINDOW_PERIODS = 2.5


class MorletBank:
    """Measures oscillation by complex Morlet wavelets, exp(−t²) exp(2πit), on past samples only.

    The coefficient at frequency f is therefore that of 2.5 periods ago. Signals have shape `shape`.
    """

    def __init__(
        self,
        dt: float,
        frequencies: Sequence[float] = tuple(range(2, 13)),
        forgetting: float = 0.95,
        shape: tuple[int, ...] = (),
    ) -> None:
        self.frequencies, self.forgetting = np.array(frequencies, dtype=float), forgetting
        if not 0 < min(frequencies, default=0) <= max(frequencies, default=0) < 0.5 / dt:
            raise InputError(
                f"frequencies must lie between 0 and {0.5 / dt:g} Hz, half the sampling rate"
            )
        halves = np.ceil(_HALF_WINDOW_PERIODS / (self.frequencies * dt)).astype(int)
        offsets = np.arange(2 * halves.max() + 1)[:, None] - halves
        cycles = offsets * dt * self.frequencies
        window = np.exp(-(cycles**2)) * (offsets <= halves)
        kernels = 2 * window * np.exp(2j * np.pi * cycles) / window.sum(0)
        # Real and imaginary parts side by side, so that a step is one real product.
        self._kernels = kernels.view(float)
        self._history = np.zeros((int(np.prod(shape)), len(kernels)))
        self.coefficients = np.zeros((*shape, len(frequencies)), dtype=complex)
        self.amplitudes = np.zeros(self.coefficients.shape)

    def update(self, sample: np.ndarray | float) -> np.ndarray:
        """Returns the oscillation index: the largest smoothed amplitude, in the signal's units."""
        self._history[:, 1:] = self._history[:, :-1]
        self._history[:, 0] = np.ravel(sample)
        products = self._history @ self._kernels
        self.coefficients = products.view(complex).reshape(self.amplitudes.shape)
        self.amplitudes += (1 - self.forgetting) * (np.abs(self.coefficients) - self.amplitudes)
        return np.max(self.amplitudes, axis=-1)

    @property
    def dominant_frequency(self) -> np.ndarray:
        return self.frequencies[self.amplitudes.argmax(-1)]


@dataclass(frozen=True)
class ScheduledRate:
    """`training` for the first `training_time` seconds, then `operating`."""

    training: float = 2.0
    operating: float = 0.02
    training_time: float = 20.0

    def start(self, dt: float, shape: tuple[int, ...]) -> Rate:
        """A new run of the rule, for steps of `dt` seconds and errors of this shape."""
        steps, switch = count(), round(self.training_time / dt)
        return lambda errors: self.training if next(steps) < switch else self.operating


@dataclass(frozen=True)
class WaveletRate(ScheduledRate):
    """The schedule, after which the rate adapts every `interval` seconds to the oscillation index.

    Above `high`, `raise` doubles the rate and `cut` halves it; below `low` each undoes that by a
    tenth. `secant` doubles or halves it above `high`, and turns round whenever the index has grown.
    The rate stays between `lowest` (by default `operating`) and `training`.
    """

    rule: str = "raise"
    high: float = 0.2
    low: float = 0.05
    lowest: float | None = None
    interval: float = 0.5
    frequencies: Sequence[float] = tuple(range(2, 13))
    smoothing: float = 0.95

    def __post_init__(self) -> None:
        require_choice("rule", self.rule, ("raise", "cut", "secant"))
        if self.low > self.high or (self.lowest or self.operating) > self.training:
            raise InputError("the wavelet rule needs low <= high, and lowest <= training")

    def start(self, dt: float, shape: tuple[int, ...]) -> Rate:
        return _Adaptation(self, dt, shape)


class _Adaptation:
    def __init__(self, settings: WaveletRate, dt: float, shape: tuple[int, ...]) -> None:
        self.settings = settings
        self.bank = MorletBank(dt, settings.frequencies, settings.smoothing, shape)
        self.steps = count(-round(settings.training_time / dt))
        self.every = max(1, round(settings.interval / dt))
        self.rate = np.full(shape[:-1], float(settings.operating))
        self.direction = np.full(shape[:-1], 1.0 if settings.rule == "raise" else -1.0)
        self.last_index = np.full(shape[:-1], np.inf)

    def __call__(self, errors: np.ndarray) -> np.ndarray | float:
        index, step, settings = self.bank.update(errors).max(-1), next(self.steps), self.settings
        if step < 0:
            return settings.training
        if step % self.every == 0:
            loud, quiet = index > settings.high, index < settings.low
            if settings.rule == "secant":
                turn = loud & (index > self.last_index)
                self.direction, self.last_index = self.direction * np.where(turn, -1, 1), index
                quiet = np.zeros_like(quiet)
            factor = np.select([loud, quiet], [2.0, 1 / 1.1], 1.0) ** self.direction
            lowest = settings.lowest or settings.operating
            self.rate = np.clip(self.rate * factor, lowest, settings.training)
        return self.rate
