"""Losses that ignore the value function."""

import math

from torch import Tensor

from mbrl.losses.prediction import Prediction
from mbrl.value import ValueFunction


def mse(prediction: Prediction, next_state: Tensor, value: ValueFunction) -> Tensor:
    """‖δ‖² on normalised targets."""
    return _normalized_error(prediction, next_state).square().sum(-1)


def mle(prediction: Prediction, next_state: Tensor, value: ValueFunction) -> Tensor:
    """The Gaussian negative log-likelihood of the normalised targets."""
    return gaussian_nll(_normalized_error(prediction, next_state), prediction.log_std).sum(-1)


def gaussian_nll(error: Tensor, log_std: Tensor) -> Tensor:
    """Element by element."""
    return 0.5 * (error * (-log_std).exp()).square() + log_std + 0.5 * math.log(2 * math.pi)


def _normalized_error(prediction: Prediction, next_state: Tensor) -> Tensor:
    error = (prediction.next_state - next_state) * prediction.error_scale
    return error.to(prediction.log_std.dtype)
