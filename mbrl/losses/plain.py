"""Losses that ignore the value function."""

import math

from torch import Tensor

from mbrl.losses.prediction import Prediction
from mbrl.value import ValueFunction

# `robust` is quadratic for errors within this many deviations, and has this slope far outside.
_CORE, _TAIL_SLOPE = 0.5, 1.5872


def mse(prediction: Prediction, next_state: Tensor, value: ValueFunction) -> Tensor:
    """‖δ‖² on normalised targets."""
    return _normalized_error(prediction, next_state).square().sum(-1)


def mle(prediction: Prediction, next_state: Tensor, value: ValueFunction) -> Tensor:
    """The Gaussian negative log-likelihood of the normalised targets."""
    return gaussian_nll(_normalized_error(prediction, next_state), prediction.log_std).sum(-1)


def robust(prediction: Prediction, next_state: Tensor, value: ValueFunction) -> Tensor:
    """A likelihood with exponential tails, so that rare impacts do not rule the fit.

    It is that of a hyperbolic distribution with unit variance, up to a constant.
    """
    error = _normalized_error(prediction, next_state) * (-prediction.log_std).exp()
    return (_TAIL_SLOPE * (error.square() + _CORE**2).sqrt() + prediction.log_std).sum(-1)


def gaussian_nll(error: Tensor, log_std: Tensor) -> Tensor:
    """Element by element."""
    return 0.5 * (error * (-log_std).exp()).square() + log_std + 0.5 * math.log(2 * math.pi)


def _normalized_error(prediction: Prediction, next_state: Tensor) -> Tensor:
    error = (prediction.next_state - next_state) * prediction.error_scale
    return error.to(prediction.log_std.dtype)
