"""A net that is zero at the origin, as a regulator's policy, value and dynamics all are."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from mbrl.nn import StackedMLP


class AnchoredNet(nn.Module):
    """f(x / `unit`) − f(0), times `output_unit`. Undiscounted values would otherwise drift.

    The first `state_size` inputs are trained within ±`unit`. Next states can lie further out, and
    there the output grows in proportion along each ray.
    """

    def __init__(
        self, unit: Tensor, output_unit: Tensor, state_size: int, hidden: Sequence[int]
    ) -> None:
        super().__init__()
        self.unit, self.output_unit, self.state_size = unit, output_unit, state_size
        self.net = StackedMLP([len(unit), *hidden, len(output_unit)], activation="silu")

    def forward(self, inputs: Tensor) -> Tensor:
        """(batch, inputs) -> (batch, outputs), in float64."""
        scaled = inputs / self.unit
        reach = scaled[:, : self.state_size].abs().amax(-1, keepdim=True).clamp(min=1)
        outputs = self.net(F.pad(scaled / reach, (0, 0, 0, 1)))[0]
        return (outputs[:-1] - outputs[-1]) * reach * self.output_unit
