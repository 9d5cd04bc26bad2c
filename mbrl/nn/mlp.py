"""Several multilayer perceptrons evaluated as one batched product per layer."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mbrl.errors import require_choice

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "silu": F.silu,
    "tanh": torch.tanh,
}


class StackedMLP(nn.Module):
    """`members` independent nets with layer widths `sizes`, input and output included.

    Products between hidden layers run in `dtype`. The weights, and the thin first and last layers,
    keep the module's own precision. `layer_norm` holds one ε for each hidden layer, whose output is
    then standardised without affine terms.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        members: int = 1,
        activation: str = "silu",
        dtype: torch.dtype = torch.float32,
        layer_norm: Sequence[float] = (),
    ) -> None:
        super().__init__()
        require_choice("activation", activation, ACTIVATIONS)
        self.members = members
        self.activation = ACTIVATIONS[activation]
        self.smooth = activation != "relu"
        self.dtype = dtype
        self.layer_norm = tuple(layer_norm)
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for fan_in, fan_out in pairwise(sizes):
            bound = fan_in**-0.5
            self.weights.append(torch.empty(members, fan_in, fan_out).uniform_(-bound, bound))
            self.biases.append(torch.empty(members, 1, fan_out).uniform_(-bound, bound))

    def forward(
        self,
        x: Tensor,
        *,
        members: Tensor | None = None,
        frozen: bool = False,
        exact: bool = False,
        dropout: Sequence[Tensor] = (),
    ) -> Tensor:
        """(batch, in), shared by all members, or (members, batch, in) -> (members, batch, out).

        `members` picks nets by index, `frozen` keeps gradients from the weights, `exact` ignores
        `dtype`, and `dropout` multiplies each hidden layer by a mask.
        """
        last = len(self.weights) - 1
        reduced = not exact and self.dtype != torch.float32
        # Rounding before a bare ReLU changes no number, and halves what its gradient must read.
        round_early = reduced and self.activation is F.relu and not (dropout or self.layer_norm)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if frozen:
                weight, bias = weight.detach(), bias.detach()
            if members is not None:
                weight, bias = weight[members], bias[members]
            dtype = self.dtype if reduced and 0 < layer < last else weight.dtype
            x = _product(x.to(dtype), weight.to(dtype)) + bias
            if layer < last:
                x = self.activation(x.to(self.dtype) if round_early and layer + 1 < last else x)
                if dropout:
                    x = x * dropout[layer]
                if self.layer_norm:
                    x = F.layer_norm(x, x.shape[-1:], eps=self.layer_norm[layer])
        return x


def _product(x: Tensor, weight: Tensor) -> Tensor:
    """(members, batch, in) or (batch, in), times (members, in, out)."""
    if weight.shape[-1] == 1:
        # A reduction fuses with the activation before it; a product would not.
        return (x * weight.mT).sum(-1, keepdim=True)
    if len(weight) == 1:
        # In a stack of one, transposed operands would be copied.
        return (x.flatten(0, -2) @ weight.squeeze(0)).unsqueeze(0)
    # The library would make this copy too, and more slowly than compiled code.
    return torch.bmm(x.expand(len(weight), -1, -1).contiguous(), weight)
