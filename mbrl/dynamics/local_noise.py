"""How much larger or smaller than on average a model's errors are, for a state and action."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mbrl.nn import StackedMLP

_HIDDEN = (64, 64)
_MAX_LOG_RATIO = 4.0
# Added to each squared error, so that the ratio has a floor.
_LEAST_RATIO = 0.02
# A model errs more on the states that a policy visits next than on those it was fitted to.
_MARGIN = 1.5
_USUAL_RATE = 0.01


class LocalNoise(nn.Module):
    """One small net for all members. It predicts ratios: squared errors over their average.

    It has no say in how the members are fitted. A likelihood with its own variance would let them
    neglect what is hard to predict.
    """

    usual_log_ratio: Tensor

    def __init__(self, features: int, state_size: int) -> None:
        super().__init__()
        self.net = StackedMLP([features, *_HIDDEN, state_size])
        self.register_buffer("usual_log_ratio", torch.zeros(()))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """For features (..., size), what to add to log_std (..., state_size), and the doubt (...).

        That is how far the ratio, averaged over the state, exceeds its geometric mean on the data.
        """
        log_ratio = self._log_ratio(features, frozen=True)
        doubt = (log_ratio.exp().mean(-1) - self.usual_log_ratio.exp()).relu()
        return log_ratio / 2 + math.log(_MARGIN), doubt

    def loss(self, features: Tensor, ratios: Tensor) -> Tensor:
        """Least at the mean of the true `ratios` (batch, state_size). Also tracks the usual one."""
        log_ratio = self._log_ratio(features, frozen=False)
        self.usual_log_ratio.lerp_(log_ratio.detach().exp().mean(-1).log().mean(), _USUAL_RATE)
        return (log_ratio + (ratios + _LEAST_RATIO) * (-log_ratio).exp()).mean()

    def _log_ratio(self, features: Tensor, frozen: bool) -> Tensor:
        raw = self.net(features, frozen=frozen).view(*features.shape[:-1], -1)
        return _MAX_LOG_RATIO - F.softplus(_MAX_LOG_RATIO - raw)
