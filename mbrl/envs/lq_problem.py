"""Stochastic linear-quadratic problems: with z = (x, u), x′ = Λz at a cost of zᵀNz + λ ln π."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import yaml
from numpy.typing import ArrayLike

from mbrl.errors import InputError

# (generator, count) -> Λ (count, n, n + m) and N (count, n + m, n + m), or one N for all draws.
Sampler = Callable[[np.random.Generator, int], tuple[ArrayLike, ArrayLike]]

_PILOT_DRAWS = 4096
_KEYS = ("dynamics", "cost", "dynamics_noise", "cost_noise", "discount", "temperature")


class Moments(NamedTuple):
    """A mean over draws: that of N is `cost`, and that of ΛᵀKΛ is Σ TᵀKT over the `terms` T."""

    terms: np.ndarray
    cost: np.ndarray

    def backup(self, k2: np.ndarray, discount: float) -> np.ndarray:
        """The mean of N + γΛᵀK₂Λ."""
        rows = self.terms.reshape(-1, len(self.cost))
        return self.cost + discount * rows.T @ (k2 @ self.terms).reshape(rows.shape)


class LQProblem(ABC):
    """Λ and N are drawn anew at each step. `temperature` is λ, the weight of the entropy."""

    def __init__(self, moments: Moments, discount: float, temperature: float) -> None:
        self.moments = moments
        self.state_size, size = moments.terms.shape[1:]
        self.action_size = size - self.state_size
        self.discount, self.temperature = discount, temperature
        if not 0 <= temperature < np.inf:
            raise InputError(f"temperature must be a number of at least 0, not {temperature}")
        if not 0 <= discount <= 1:
            raise InputError(f"discount must be a number from 0 to 1, not {discount}")
        if discount == 1 and temperature:
            raise InputError(
                "discount must be below 1 unless temperature is 0: the entropy of endless steps "
                "has no finite sum"
            )
        eigenvalues = np.linalg.eigvalsh(moments.cost)
        if eigenvalues[0] < -1e-12 * eigenvalues[-1]:
            raise InputError(
                "the problem is ill-posed: the mean cost matrix must be positive semidefinite, "
                f"but has the eigenvalue {eigenvalues[0]:.3g}"
            )

    @abstractmethod
    def sample(self, generator: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Draws of Λ (count, n, n + m) and of N (count, n + m, n + m)."""

    def sample_moments(self, generator: np.random.Generator, weights: np.ndarray) -> Moments:
        """The mean over one new draw for each of the `weights`, which sum to 1."""
        return _weighted_moments(*self.sample(generator, len(weights)), weights)


class StochasticLQ(LQProblem):
    """Λ = `dynamics` + Σ ωₖ `dynamics_noise`ₖ, and N = `cost` + Σ νₖ `cost_noise`ₖ.

    All ω and ν are independent and standard normal. `dynamics` is [A B], of shape (n, n + m).
    """

    def __init__(
        self,
        dynamics: ArrayLike,
        cost: ArrayLike,
        dynamics_noise: ArrayLike | None = None,
        cost_noise: ArrayLike | None = None,
        discount: float = 0.99,
        temperature: float = 1.0,
    ) -> None:
        mean_dynamics, mean_cost = _numbers("dynamics", dynamics), _numbers("cost", cost)
        _check_shapes(mean_dynamics.shape, mean_cost.shape)
        self.dynamics_terms = _with_noise("dynamics", mean_dynamics, dynamics_noise)
        self.cost_terms = _symmetric(_with_noise("cost", mean_cost, cost_noise))
        super().__init__(Moments(self.dynamics_terms, self.cost_terms[0]), discount, temperature)

    @classmethod
    def load(cls, path: str | Path, **changes: Any) -> Self:
        """From a YAML file whose keys are the constructor's."""
        return cls(**read_problem(path) | changes)

    @classmethod
    def example(cls, name: str, **changes: Any) -> Self:
        """`lq2`, `lq3` or `lqr`."""
        with resources.as_file(resources.files("mbrl.conf") / "problem" / f"{name}.yaml") as path:
            return cls.load(path, **changes)

    def sample(self, generator: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        dynamics, cost = (
            np.tensordot(factors.T, terms, 1)
            for factors, terms in zip(
                self._factors(generator, count), (self.dynamics_terms, self.cost_terms), strict=True
            )
        )
        return dynamics, cost

    def sample_moments(self, generator: np.random.Generator, weights: np.ndarray) -> Moments:
        # Λ is linear in (1, ω), so the moments of those few factors stand for all the draws.
        factors, cost_factors = self._factors(generator, len(weights))
        spread, axes = np.linalg.eigh((factors * weights) @ factors.T)
        terms = np.tensordot((axes * np.sqrt(spread.clip(0))).T, self.dynamics_terms, 1)
        return Moments(terms, self.cost_terms.T @ (cost_factors @ weights))

    def _factors(self, generator: np.random.Generator, count: int) -> list[np.ndarray]:
        """(1, ω) and (1, ν), each of shape (terms, count)."""
        blocks = [np.ones((len(terms), count)) for terms in (self.dynamics_terms, self.cost_terms)]
        for block in blocks:
            generator.standard_normal(out=block[1:])
        return blocks


class SampledLQ(LQProblem):
    """Λ and N come from a function. Its `moments` are estimates, from a few thousand draws."""

    def __init__(self, sampler: Sampler, discount: float = 0.99, temperature: float = 1.0) -> None:
        self.sampler = sampler
        weights = np.full(_PILOT_DRAWS, 1 / _PILOT_DRAWS)
        pilot = self.sample_moments(np.random.default_rng(0), weights)
        super().__init__(pilot, discount, temperature)

    def sample(self, generator: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        drawn = self.sampler(generator, count)
        if not isinstance(drawn, tuple | list) or len(drawn) != 2:
            raise InputError("the sampler must return a pair: draws of the dynamics and the cost")
        dynamics, cost = _numbers("sampled dynamics", drawn[0]), _numbers("sampled cost", drawn[1])
        if dynamics.shape[:-2] != (count,) or cost.shape[:-2] not in ((), (count,)):
            raise InputError(
                f"asked for {count} draws, the sampler returned dynamics of shape {dynamics.shape} "
                f"and cost of shape {cost.shape}"
            )
        _check_shapes(dynamics.shape[1:], cost.shape[-2:])
        return dynamics, np.broadcast_to(_symmetric(cost), (count, *cost.shape[-2:]))


def read_problem(path: str | Path) -> dict[str, Any]:
    """The arguments of `StochasticLQ` that a YAML file holds."""
    try:
        content = yaml.safe_load(Path(path).expanduser().read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read the problem {path}: {error}") from error
    keys = list(content) if isinstance(content, dict) else []
    if not set(_KEYS[:2]) <= set(keys) <= set(_KEYS):
        raise InputError(
            f"{path} must have the keys dynamics and cost, and may have {', '.join(_KEYS[2:])}. "
            f"It has {', '.join(map(str, keys)) or 'none'}."
        )
    for key in content.keys() & {"discount", "temperature"}:
        # PyYAML reads 1e-3 as text.
        try:
            content[key] = float(content[key])
        except TypeError, ValueError:
            raise InputError(f"{key} in {path} must be a number, not {content[key]!r}") from None
    return content


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers in rows of equal length: {error}") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds an entry that is missing, NaN or infinite")
    return array


def _check_shapes(dynamics: tuple[int, ...], cost: tuple[int, ...]) -> None:
    if len(dynamics) != 2 or not 0 < dynamics[0] < dynamics[1]:
        raise InputError(
            "dynamics must be [A B], with a row for each state and a column for each state and "
            f"action, but has shape {dynamics}"
        )
    if cost != (dynamics[1],) * 2:
        raise InputError(
            f"cost has shape {cost}, but dynamics of shape {dynamics} need {(dynamics[1],) * 2}"
        )


def _with_noise(name: str, mean: np.ndarray, noise: ArrayLike | None) -> np.ndarray:
    """The mean and its noise terms, stacked. A single term needs no list around it."""
    terms = _numbers(f"{name}_noise", [] if noise is None else noise)
    if terms.size and terms.shape[-2:] != mean.shape:
        raise InputError(
            f"each matrix of {name}_noise must have the shape of {name}, {mean.shape}, "
            f"not {terms.shape[-2:]}"
        )
    return np.concatenate([mean[None], terms.reshape(-1, *mean.shape)])


def _symmetric(matrices: np.ndarray) -> np.ndarray:
    """All of N that zᵀNz depends on."""
    return (matrices + matrices.swapaxes(-1, -2)) / 2


def _weighted_moments(dynamics: np.ndarray, cost: np.ndarray, weights: np.ndarray) -> Moments:
    rows = dynamics.reshape(len(weights), -1) * np.sqrt(weights)[:, None]
    if len(rows) > 4 * rows.shape[1]:
        # A root of their second moment gives the same backups from far fewer terms.
        spread, axes = np.linalg.eigh(rows.T @ rows)
        rows = (axes * np.sqrt(spread.clip(0))).T
    return Moments(rows.reshape(-1, *dynamics.shape[1:]), np.einsum("s,sij->ij", weights, cost))
