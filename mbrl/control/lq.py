"""Solvers of Q = E[N + γΛᵀΠ(Q)Λ], the fixed point of stochastic LQ control with entropy."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mbrl.control.progress import Report
from mbrl.envs.lq_problem import LQProblem, StochasticLQ
from mbrl.errors import DivergedError, InputError

_TOLERANCE = 1e-13
# A change this small that has stopped shrinking is rounding.
_ROUNDING, _STALLED_ITERATIONS = 1e-8, 100
_UNBOUNDED = 1e100
_MAX_ITERATIONS = 100_000
_DEFAULT_DRAWS = 4_000_000
_BLOCK_ENTRIES = 4_000_000
# Each report comes at least this factor later than the last.
_REPORT_SPACING = 1.05


@dataclass(frozen=True)
class LQSolution:
    """V(x) = xᵀ`K2`x + `K0`. The policy is Gaussian, with mean `gain` @ x and `covariance`."""

    Q: np.ndarray
    K2: np.ndarray
    K0: float
    gain: np.ndarray
    covariance: np.ndarray
    iterations: int

    def summary(self) -> dict[str, Any]:
        return {key: np.asarray(value).tolist() for key, value in vars(self).items()}

    def errors(self, exact: LQSolution) -> dict[str, float]:
        """Relative distances from `exact`. Parts that are exactly zero there are left out."""
        names = {"error": "Q"} | {f"error/{n}": n for n in ("K2", "K0", "gain", "covariance")}
        return {
            key: float(np.linalg.norm(getattr(self, name) - getattr(exact, name)) / size)
            for key, name in names.items()
            if (size := np.linalg.norm(getattr(exact, name)))
        }


def lq_exact(
    problem: LQProblem, max_iterations: int = _MAX_ITERATIONS, report: Report | None = None
) -> LQSolution:
    """Iterate on the exact expectation, from Q = 0 until Q stops changing."""
    if not isinstance(problem, StochasticLQ):
        raise InputError("a sampling function gives no exact expectations: use lq_q_learning")
    solution = _fixed_point(problem, max_iterations)
    if report:
        iterates = enumerate(_expected_iterates(problem), 1)
        _follow(problem, iterates, solution.iterations, solution, report)
    return solution


def lq_iteration(
    problem: LQProblem,
    samples: int = 200,
    iterations: int = 1000,
    seed: int = 0,
    report: Report | None = None,
) -> LQSolution:
    """Q ← the mean of N + γΛᵀΠ(Q)Λ over new samples. Its noise never dies down."""
    return stochastic_approximation(problem, np.ones_like, samples, iterations, 0.0, seed, report)


def lq_q_learning(
    problem: LQProblem,
    samples: int = 200,
    iterations: int | None = None,
    step_scale: float | None = None,
    lag: float = 0.02,
    seed: int = 0,
    report: Report | None = None,
) -> LQSolution:
    """Q ← Q + αₜ(sample mean − Q), with αₜ = c / (c + t) for c = `step_scale`.

    By default it makes four million draws in all, and c is 5, or 2 / (1 − ρ) if that is larger, for
    an iteration that contracts by ρ: the error falls no faster than t^(−c(1−ρ)).
    """
    if step_scale is None:
        step_scale = max(5.0, 2 * _fixed_point(problem).iterations / -math.log(_TOLERANCE))
    if iterations is None:
        iterations = math.ceil(_DEFAULT_DRAWS / max(samples, 1))
    if not step_scale > 0:
        raise InputError(f"step_scale must be above 0, not {step_scale}")
    return stochastic_approximation(
        problem, lambda t: step_scale / (step_scale + t), samples, iterations, lag, seed, report
    )


def stochastic_approximation(
    problem: LQProblem,
    step_size: Callable[[np.ndarray], np.ndarray],
    samples: int,
    iterations: int,
    lag: float = 0.0,
    seed: int = 0,
    report: Report | None = None,
) -> LQSolution:
    """Q-learning with any `step_size`, a function from steps t = 0, 1, ... to (0, 1].

    The targets' Π(Q) is held while the step sizes sum to less than `lag`, so that those steps are
    one array operation. With `lag` 0 it is renewed at every step.
    """
    if samples < 1 or iterations < 1:
        raise InputError(f"samples and iterations must be at least 1, not {samples}, {iterations}")
    if not 0 <= lag <= 1:
        raise InputError(f"lag must be from 0 to 1, not {lag}")
    # Also refuses an ill-posed problem, on which sampling would return some large, finite Q.
    reference = _fixed_point(problem)
    generator = np.random.default_rng(seed)
    longest = max(1, _BLOCK_ENTRIES // (samples * reference.Q.size))

    def iterates() -> Iterator[tuple[int, np.ndarray]]:
        step, q = 0, np.zeros_like(reference.Q)
        while step < iterations:
            held = int(lag / step_size(np.array(float(step))))
            count = min(max(held, 1), longest, iterations - step)
            sizes = step_size(np.arange(step, step + count, dtype=float))
            # Each step's target is shrunk by all the steps after it.
            sizes[:-1] *= np.cumprod(1 - sizes[:0:-1])[::-1]
            total = sizes.sum()
            moments = problem.sample_moments(generator, (sizes / total / samples).repeat(samples))
            q = q + total * (moments.backup(_minimize(problem, q)[0], problem.discount) - q)
            step += count
            if not np.abs(q).max() < _UNBOUNDED:
                raise DivergedError(f"Q diverged at step {step}: use more samples")
            yield step, q

    exact = reference if isinstance(problem, StochasticLQ) else None
    q = _follow(problem, iterates(), iterations, exact, report)
    if not _has_policy(problem, q):
        raise DivergedError("the sampled Q_uu is not positive definite: use more samples or steps")
    return _solution(problem, q, iterations)


def _follow(
    problem: LQProblem,
    iterates: Iterator[tuple[int, np.ndarray]],
    last: int,
    exact: LQSolution | None,
    report: Report | None,
) -> np.ndarray:
    """Run to step `last`, reporting at log-spaced steps. Returns the final Q."""
    due = 0.0
    while True:
        step, q = next(iterates)
        if report and (step >= due or step == last) and _has_policy(problem, q):
            due, solution = step * _REPORT_SPACING, _solution(problem, q, step)
            metrics = {"value/K2_trace": float(solution.K2.trace()), "value/K0": solution.K0}
            report(step, metrics | (solution.errors(exact) if exact else {}))
        if step == last:
            return q


def _expected_iterates(problem: LQProblem) -> Iterator[np.ndarray]:
    q = np.zeros_like(problem.moments.cost)
    while True:
        q = problem.moments.backup(_minimize(problem, q)[0], problem.discount)
        yield q


def _fixed_point(problem: LQProblem, max_iterations: int = _MAX_ITERATIONS) -> LQSolution:
    """The iterates are the values of ever longer horizons: they rise, and settle if V is finite."""
    before, smallest, smallest_at = np.zeros_like(problem.moments.cost), np.inf, 0
    for iteration, q in enumerate(_expected_iterates(problem), 1):
        if not np.abs(q).max() < _UNBOUNDED:
            raise InputError(
                "the problem is ill-posed: its value is infinite, since no policy keeps the "
                "discounted mean square of the state bounded. Lower the noise or the discount."
            )
        # Entry by entry, so that the states' units do not matter.
        scale = np.sqrt(np.abs(q.diagonal())) + 1 / _UNBOUNDED
        change, before = np.abs((q - before) / scale / scale[:, None]).max(), q
        if change < smallest:
            smallest, smallest_at = change, iteration
        stalled = change < _ROUNDING and iteration > smallest_at + _STALLED_ITERATIONS
        if change < _TOLERANCE or stalled:
            break
        if iteration >= max_iterations:
            raise InputError(
                "the problem is ill-posed, or nearly so: its value is still growing after "
                f"{iteration} iterations"
            )
    if not _has_policy(problem, q):
        raise InputError(
            "the problem is ill-posed: some action costs nothing (Q_uu is singular), so its "
            "entropy has no limit. Give it a cost, or set the temperature to 0."
        )
    return _solution(problem, q, iteration)


def _minimize(problem: LQProblem, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Π(Q), and the gain that attains it."""
    n = problem.state_size
    # In units where each action's own cost is 1, so that a cheap one is not taken for a free one.
    unit = np.sqrt(np.abs(q.diagonal()[n:, None]))
    unit[unit == 0] = 1
    gain = -np.linalg.lstsq(q[n:, n:] / unit / unit.T, q[n:, :n] / unit, rcond=1e-14)[0] / unit
    k2 = q[:n, :n] + q[:n, n:] @ gain
    return (k2 + k2.T) / 2, gain


def _has_policy(problem: LQProblem, q: np.ndarray) -> bool:
    """With entropy, the policy is a density only if Q_uu is positive definite."""
    q_uu = q[problem.state_size :, problem.state_size :]
    if not problem.temperature or not q_uu.diagonal().min() > 0:
        return not problem.temperature
    unit = np.sqrt(q_uu.diagonal())
    return np.linalg.eigvalsh(q_uu / unit / unit[:, None])[0] > 1e-13


def _solution(problem: LQProblem, q: np.ndarray, iterations: int) -> LQSolution:
    k2, gain = _minimize(problem, q)
    q_uu, temperature = q[problem.state_size :, problem.state_size :], problem.temperature
    if not temperature:
        return LQSolution(q, k2, 0.0, gain, np.zeros_like(q_uu), iterations)
    log_volume = len(q_uu) * math.log(math.pi * temperature) - np.linalg.slogdet(q_uu)[1]
    k0 = float(-temperature / (2 * (1 - problem.discount)) * log_volume)
    return LQSolution(q, k2, k0, gain, temperature / 2 * np.linalg.inv(q_uu), iterations)
