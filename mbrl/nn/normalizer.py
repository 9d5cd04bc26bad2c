"""Standardisation by running statistics."""

import torch
from torch import Tensor, nn

# Below this share of its mean, a channel's spread is float64 rounding.
_CONSTANT = 1e-14
_INPUT_LIMIT = 10.0
# Below this variance a mix of channels fades out: a repeated channel must not magnify rounding.
_FADE = 3e-4


class Normalizer(nn.Module):
    """The mean and deviation of all values seen, in float64, so that large offsets lose no digits.

    A channel that has never moved maps to zero: a net has learned nothing about it yet.
    """

    count: Tensor
    mean: Tensor
    std: Tensor
    inverse_std: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.register_buffer("mean", torch.zeros(size, dtype=torch.float64))
        self.register_buffer("std", torch.ones(size, dtype=torch.float64))
        self.register_buffer("inverse_std", torch.ones(size, dtype=torch.float64))

    def update(self, values: Tensor) -> None:
        """Merge new values (count, size) into the statistics."""
        if not len(values):
            return
        self.count += len(values)
        share = len(values) / self.count.double()
        variance, mean = torch.var_mean(values.double(), dim=0, correction=0)
        shift = mean - self.mean
        variance = (1 - share) * (self.std**2 + share * shift**2) + share * variance
        self.mean += share * shift
        moves = variance.sqrt() > _CONSTANT * self.mean.abs()
        self.std.copy_(variance.sqrt())
        self.inverse_std.copy_(torch.where(moves, 1 / self.std, 0))

    def standardize(self, values: Tensor) -> Tensor:
        """(..., size) in own units -> (..., size), float64."""
        return (values - self.mean) * self.inverse_std

    def restore(self, standardized: Tensor) -> Tensor:
        """The inverse of `standardize`."""
        return standardized * self.std + self.mean

    def forward(self, values: Tensor) -> Tensor:
        """Standardise for a net's input: bounded, so that a wild value cannot blow it up."""
        return self.standardize(values).clamp(-_INPUT_LIMIT, _INPUT_LIMIT)


class Decorrelator(Normalizer):
    """Also removes the correlation between a net's inputs (ZCA whitening).

    In a window of past readings the channels are nearly equal, and the trend that a controller
    needs is in their small differences.
    """

    covariance: Tensor
    mixing: Tensor

    def __init__(self, size: int) -> None:
        super().__init__(size)
        for name in ("covariance", "mixing"):
            self.register_buffer(name, torch.eye(size, dtype=torch.float64))

    def update(self, values: Tensor) -> None:
        if not len(values):
            return
        values = values.double()
        mean = values.mean(0)
        shift, centred = mean - self.mean, values - mean
        super().update(values)
        share = len(values) / self.count.double()
        earlier = (1 - share) * (self.covariance + share * shift.outer(shift))
        self.covariance.copy_(earlier + centred.T @ centred / self.count)
        correlation = self.covariance * self.inverse_std.outer(self.inverse_std)
        variances, axes = torch.linalg.eigh(correlation)
        gains = variances.clamp(min=0).sqrt() / (variances + _FADE)
        self.mixing.copy_(axes * gains @ axes.T)

    def forward(self, values: Tensor) -> Tensor:
        return (self.standardize(values) @ self.mixing).clamp(-_INPUT_LIMIT, _INPUT_LIMIT)
