"""Model losses: `loss(prediction, next_state, value) -> (members, batch)`.

`next_state` is the true one, (batch, state_size), and `value` is a frozen V(states).
"""

from mbrl.losses.plain import mle, mse, robust
from mbrl.losses.prediction import ModelLoss, Prediction
from mbrl.losses.value_aware import second_order, vagram, vaml

__all__ = ["ModelLoss", "Prediction", "mle", "mse", "robust", "second_order", "vagram", "vaml"]
