"""The discrete PID law, for one controller or a batch of them."""

from typing import NamedTuple

import numpy as np


class Gains(NamedTuple):
    """One loop for each action: (..., action_size). Time is in steps, and actions are in [-1, 1].

    `smoothing` is the share of the derivative that carries over to the next step, and `bias` the
    integral at the start of an episode.
    """

    proportional: np.ndarray
    integral: np.ndarray
    derivative: np.ndarray
    smoothing: np.ndarray
    bias: np.ndarray


class LoopMemory(NamedTuple):
    error: np.ndarray
    slope: np.ndarray
    integral: np.ndarray
    correction: np.ndarray
    """The proportional and derivative terms."""


def start_loops(gains: Gains, error: np.ndarray) -> LoopMemory:
    """The memory before the first step, on whose error the derivative then does not kick."""
    zero = np.zeros_like(error)
    return LoopMemory(error, zero, gains.bias + zero, zero)


def step_loops(
    gains: Gains, memory: LoopMemory, error: np.ndarray, incremental: bool
) -> tuple[np.ndarray, LoopMemory]:
    """The action for `error`, the set point less the measurement, and the memory after it.

    Against wind-up, the integral grows only until the action reaches its limit. An `incremental`
    actuator sums its actions and stops at its own limits, so it is the integral.
    """
    slope = gains.smoothing * memory.slope + (1 - gains.smoothing) * (error - memory.error)
    correction = gains.proportional * error + gains.derivative * slope
    growth = gains.integral * error
    if incremental:
        integral, action = memory.integral, correction - memory.correction + growth
    else:
        room = correction + memory.integral
        integral = memory.integral + growth.clip(np.minimum(-1 - room, 0), np.maximum(1 - room, 0))
        action = correction + integral
    return action.clip(-1, 1), LoopMemory(error, slope, integral, correction)
