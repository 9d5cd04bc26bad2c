"""Pitch-rate tracking on a small aircraft, and IDHP's two experiments on it as one batch."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm

from mbrl.control.idhp import IDHP
from mbrl.control.progress import Report
from mbrl.errors import InputError

EXPERIMENTS = ("starts", "jump")
MAX_SAMPLES = 20_000_000

# The Aerosonde (Beard and McLain, Small Unmanned Aircraft), in SI units.
_MASS, _INERTIA, _WING_AREA, _CHORD, _AIR_DENSITY, _SPEED = 11.0, 1.135, 0.55, 0.18994, 1.2682, 25.0
# Derivatives by α, by q in units of 2V/c, and by δ.
_LIFT, _MOMENT = np.array([5.61, 7.95, 0.13]), np.array([-2.74, -38.21, -0.99])
_ACTUATOR_LAG = 0.05
_PITCH_RATE = 1
# The paper's limit, a sum of squares of 4000 over 5000 steps.
_PAPER_RMS_LIMIT = (4000 / 5000) ** 0.5


def short_period(pressure: ArrayLike = 1.0, dt: float = 0.02) -> np.ndarray:
    """[A B] (..., 3, 4) of x′ = Ax + Bu, at `pressure` times the nominal dynamic pressure.

    x is (angle of attack, pitch rate, elevator) and u the elevator command, in degrees from trim.
    """
    force = np.asarray(pressure)[..., None] * _AIR_DENSITY * _SPEED**2 / 2 * _WING_AREA
    force = force * np.array([1, _CHORD / (2 * _SPEED), 1])
    rates = np.zeros((*np.shape(pressure), 4, 4))
    rates[..., 0, :3] = np.array([0, 1, 0]) - force * _LIFT / (_MASS * _SPEED)
    rates[..., 1, :3] = force * _CHORD * _MOMENT / _INERTIA
    rates[..., 2, 2:] = -1 / _ACTUATOR_LAG, 1 / _ACTUATOR_LAG
    return expm(rates * dt)[..., :3, :]


@dataclass(frozen=True)
class Pitch:
    """`runs` flights from random starts, and as many from trim with a jump in dynamic pressure.

    The pitch rate follows a sine, in °/s. A chirp excites the plant for `training_time` seconds.
    After that a flight passes if its RMS error is within `rms_limit`. `noise` is the sensors'.
    """

    runs: int = 100
    duration: float = 120.0
    dt: float = 0.02
    training_time: float = 20.0
    jump_time: float = 50.0
    jump_range: tuple[float, float] = (1.4, 4.2)
    start_range: tuple[float, float] = (6.0, 8.0)
    amplitude: float = 5.0
    frequency: float = 0.2
    excitation: float = 1.0
    action_limit: float = 15.0
    noise: float = 0.0
    rms_limit: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.dt <= self.duration - max(self.training_time, self.jump_time):
            raise InputError("duration must go past training_time and jump_time, by dt or more")
        if not 0 < self.runs * self.duration / self.dt <= MAX_SAMPLES:
            raise InputError(f"runs × duration / dt must be from 1 to {MAX_SAMPLES:,}")


@dataclass(frozen=True)
class Flights:
    """Arrays are (steps, experiment, run), or (experiment, run). Diverged runs' errors are NaN."""

    problem: Pitch
    errors: np.ndarray
    actor_rates: np.ndarray
    pressures: np.ndarray

    @property
    def rms_errors(self) -> np.ndarray:
        scored = self.errors[round(self.problem.training_time / self.problem.dt) :]
        return _rms(scored)

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"runs": self.problem.runs}
        for name, errors in zip(EXPERIMENTS, self.rms_errors, strict=True):
            summary |= {
                f"{name}/passed": int((errors <= self.problem.rms_limit).sum()),
                f"{name}/passed_paper_limit": int((errors <= _PAPER_RMS_LIMIT).sum()),
                f"{name}/median_rms": float(np.median(errors)),
                f"{name}/worst_rms": float(errors.max()),
            }
        return summary


def idhp_experiments(
    problem: Pitch, seed: int = 0, report: Report | None = None, **settings: Any
) -> Flights:
    """Fly both experiments, each run with a new `IDHP` of these `settings`."""
    if unknown := settings.keys() - inspect.signature(IDHP).parameters.keys():
        raise InputError(f"IDHP has no setting {', '.join(sorted(unknown))}")
    runs, dt, steps = problem.runs, problem.dt, round(problem.duration / problem.dt)
    # A stream of their own, so that all settings meet the same flights.
    generator = np.random.default_rng([seed, 1])
    state = np.zeros((2 * runs, 3))
    state[:runs, :2] = generator.uniform(-1, 1, (runs, 2)) * problem.start_range
    pressures = np.concatenate([np.ones(runs), generator.uniform(*problem.jump_range, runs)])
    plants = short_period(1.0, dt), short_period(pressures, dt)
    controller = IDHP(
        3, 1, [_PITCH_RATE], dt, problem.action_limit, runs=2 * runs, seed=seed, **settings
    )
    times = np.arange(steps) * dt
    references = problem.amplitude * np.sin(2 * np.pi * problem.frequency * times)
    chirp = np.sin(2 * np.pi * (0.001 * times + 0.25 * times**2))
    chirp *= problem.excitation * (times < problem.training_time)
    errors, rates = np.zeros((2, steps, 2 * runs), dtype=np.float32)
    period, jump_step = max(1, round(1 / dt)), round(problem.jump_time / dt)
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(steps):
            noise = problem.noise and generator.normal(0, problem.noise, state.shape)
            action = controller.step(state + noise, references[step], chirp[step])
            diverged = np.isnan(action)
            errors[step] = np.where(
                diverged[:, 0], np.nan, state[:, _PITCH_RATE] - references[step]
            )
            rates[step] = controller.actor_rate
            joint = np.concatenate([state, np.where(diverged, 0, action)], -1)
            state = (plants[step >= jump_step] @ joint[..., None])[..., 0]
            if report and ((step + 1) % period == 0 or step + 1 == steps):
                report(step + 1, _recent(errors[step - step % period : step + 1], rates[step]))
    shape = (steps, len(EXPERIMENTS), runs)
    return Flights(problem, errors.reshape(shape), rates.reshape(shape), pressures.reshape(2, runs))


def _recent(errors: np.ndarray, rates: np.ndarray) -> dict[str, float]:
    """Medians over runs: of the RMS error in the last second, and of the actor's rate."""
    rms = _rms(errors)
    medians = np.median(rms.reshape(len(EXPERIMENTS), -1), 1).tolist()
    metrics = {f"error/{name}": value for name, value in zip(EXPERIMENTS, medians, strict=True)}
    return {"error": float(np.median(rms)), **metrics, "actor_rate": float(np.median(rates))}


def _rms(errors: np.ndarray) -> np.ndarray:
    """Along the first axis, and infinite for a run that diverged."""
    rms = np.sqrt(np.square(errors).mean(0, dtype=float))
    return np.where(np.isnan(rms), np.inf, rms)
