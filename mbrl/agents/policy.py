"""The squashed Gaussian policy."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mbrl.nn import Decorrelator, Normalizer, StackedMLP

_MIN_LOG_STD, _MAX_LOG_STD = -10.0, 2.0


class Policy(nn.Module):
    """From states in the task's units to actions in [-1, 1]."""

    def __init__(
        self,
        state_size: int,
        action_size: int,
        hidden: Sequence[int] = (256, 256),
        activation: str = "relu",
        dtype: torch.dtype = torch.float32,
        decorrelate: bool = False,
    ) -> None:
        super().__init__()
        self.arguments = {
            "state_size": state_size,
            "action_size": action_size,
            "hidden": list(hidden),
            "activation": activation,
            "decorrelate": decorrelate,
        }
        self.normalizer = (Decorrelator if decorrelate else Normalizer)(state_size)
        self.net = StackedMLP([state_size, *hidden, 2 * action_size], 1, activation, dtype)

    def forward(self, states: Tensor) -> Tensor:
        """The most likely action, in float32 and frozen: (batch, state_size) -> (batch, size)."""
        outputs = self.net(self.normalizer(states), exact=True, frozen=True)[0]
        return outputs.chunk(2, -1)[0].tanh()

    def sample(self, states: Tensor, exact: bool = False) -> tuple[Tensor, Tensor]:
        """Reparameterised actions (batch, action_size) and their log-densities (batch,)."""
        mean, log_std = self.net(self.normalizer(states), exact=exact)[0].chunk(2, -1)
        return squash(mean, log_std.clamp(_MIN_LOG_STD, _MAX_LOG_STD), torch.randn_like(mean))


def squash(mean: Tensor, log_std: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """tanh of a Gaussian draw, and its log-density in a form that cannot overflow."""
    raw = mean + log_std.exp() * noise
    gaussian = -0.5 * noise.square() - log_std - 0.5 * math.log(2 * math.pi)
    # Not softplus, which compiles to scalar code for a few actions.
    log_slope = 2 * (math.log(2) - raw.abs() - (1 + (-2 * raw.abs()).exp()).log())
    return raw.tanh(), (gaussian - log_slope).sum(-1)
