"""Running trained nets on many rows on a CPU, faster than a compiled batched product does."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from mbrl.nn.mlp import StackedMLP

Layer = Callable[[Tensor], Tensor]

_IN_ONEDNN: dict[object, str] = {F.relu: "relu", F.silu: "swish", torch.tanh: "tanh", None: "none"}
_IN_PLACE: dict[Layer, Layer] = {
    F.relu: torch.relu_,
    F.silu: partial(F.silu, inplace=True),
    torch.tanh: torch.tanh_,
}
# More rows than this no longer stay in the cache from layer to layer.
_ROWS = 2048


class FrozenMLP:
    """Some `members` of a net without layer norm, as they are now. It carries no gradient.

    With `fused` each layer is one oneDNN call on packed weights, which pays only with AVX-512.
    """

    def __init__(self, net: StackedMLP, members: Tensor, fused: bool | None = None) -> None:
        if fused is None:
            fused = torch.cpu._is_avx512_supported() and torch.backends.mkldnn.is_available()
        self.dtype, make = net.dtype, _fused_layer if fused else _plain_layer
        activations = [*[net.activation] * (len(net.weights) - 1), None]
        self.members = [
            [
                make(weight.detach()[i].to(net.dtype), bias.detach()[i, 0].to(net.dtype), after)
                for weight, bias, after in zip(net.weights, net.biases, activations, strict=True)
            ]
            for i in members.tolist()
        ]

    def __call__(self, inputs: Tensor) -> Tensor:
        """(members, batch, in) -> (members, batch, out), float32."""
        outputs = []
        for rows, layers in zip(inputs.to(self.dtype), self.members, strict=True):
            for x in rows.tensor_split(math.ceil(len(rows) / _ROWS)):
                for layer in layers:
                    x = layer(x)
                outputs.append(x)
        return torch.cat(outputs).float().unflatten(0, inputs.shape[:2])


def _fused_layer(weight: Tensor, bias: Tensor, activation: Layer | None) -> Layer:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.T.contiguous())
    linear, name = torch.ops.mkldnn._linear_pointwise.default, _IN_ONEDNN[activation]
    return lambda x: linear(x, packed, bias, name, [], "")


def _plain_layer(weight: Tensor, bias: Tensor, activation: Layer | None) -> Layer:
    if activation is None:
        # The last layer is thin, and MKL is slow at products with few columns.
        return lambda x: torch.addmm(bias[:, None], weight.T, x.T).T
    in_place = _IN_PLACE[activation]
    return lambda x: in_place(torch.addmm(bias, x, weight))
