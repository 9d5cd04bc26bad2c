"""The limits at which observations saturate, as a clipped speed or a full valve does."""

import math

import torch
from torch import Tensor, nn

# An extreme is a limit once this share of the states, and this many, lie exactly on it.
_SHARE, _FEWEST = 0.001, 10


class Saturation(nn.Module):
    """Each channel's least and greatest value so far, and how often it was met: (2, size)."""

    extremes: Tensor
    hits: Tensor
    count: Tensor
    limits: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        unlimited = torch.tensor([[-math.inf], [math.inf]], dtype=torch.float64).repeat(1, size)
        self.register_buffer("limits", unlimited)
        self.register_buffer("extremes", -unlimited)
        self.register_buffer("hits", torch.zeros(2, size, dtype=torch.int64))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    def update(self, states: Tensor) -> None:
        """Take in new states (count, size). One value beyond a limit lifts it."""
        least, greatest = self.extremes.split(1)
        extremes = torch.stack(
            [torch.cat([states, least]).amin(0), torch.cat([states, greatest]).amax(0)]
        )
        self.hits.mul_(extremes == self.extremes).add_((states[:, None] == extremes).sum(0))
        self.extremes.copy_(extremes)
        self.count += len(states)
        found = self.hits >= (_SHARE * self.count).clamp(min=_FEWEST)
        unlimited = extremes.new_tensor([[-math.inf], [math.inf]])
        self.limits.copy_(torch.where(found, extremes, unlimited))

    def forward(self, states: Tensor) -> Tensor:
        """(..., size), held within the limits."""
        return states.clamp(*self.limits)
