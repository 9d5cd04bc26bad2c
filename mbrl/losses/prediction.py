"""What a model loss is given."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from mbrl.value import ValueFunction


class Prediction(NamedTuple):
    """Each member's belief about the next state."""

    next_state: Tensor
    """(members, batch, state_size), in the state's own units."""
    error_scale: Tensor
    """(state_size,): an error times this is in units of the targets' standard deviation."""
    log_std: Tensor
    """(members, batch or 1, state_size): the predicted noise, in those units."""


ModelLoss = Callable[[Prediction, Tensor, ValueFunction], Tensor]
