"""The least-squares part of a model, which leaves its nets only what is not linear."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Mixes of the inputs with less than this share of the largest variance are repeated channels.
_RANK_CUT = 1e-11


class LinearPart(nn.Module):
    """An affine map, to which a net adds a correction in units of the map's own errors.

    Most of a window of past values only moves along by a step. A net would spend itself on copying
    those; here they come out exact, and their corrections get no weight.
    """

    coefficients: Tensor
    error_size: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("coefficients", torch.zeros(inputs + 1, outputs, dtype=torch.float64))
        self.register_buffer("error_size", torch.ones(outputs))

    def solve(self, inputs: Tensor, targets: Tensor) -> None:
        """Fit to standardised inputs (count, inputs) and targets (count, outputs), in float64."""
        features = F.pad(inputs, (0, 1), value=1)
        inverse = torch.linalg.pinv(features.T @ features, rtol=_RANK_CUT, hermitian=True)
        self.coefficients.copy_(inverse @ (features.T @ targets))
        self.error_size.copy_((features @ self.coefficients - targets).square().mean(0).sqrt())

    def forward(self, inputs: Tensor, correction: Tensor) -> Tensor:
        """Inputs (..., inputs) and a correction (members, batch, outputs) -> the same shape."""
        linear = inputs @ self.coefficients[:-1] + self.coefficients[-1]
        return linear.to(correction.dtype) + self.error_size * correction
