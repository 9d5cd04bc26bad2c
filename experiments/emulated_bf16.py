"""`mbrl-train` for a processor without bf16: the same roundings, around float32 products.

PyTorch's own bf16 products take up to 60 times as long there.
"""

from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from mbrl.cli.train import main
from mbrl.nn import mlp

_product = mlp._product


def _to_8_bits(x: Tensor) -> Tensor:
    """Veltkamp's splitting, since the compiler drops a cast there and back."""
    # The product is exact, so fusing it with the sum changes nothing.
    scaled = x * 2**16 + x
    return scaled - (scaled - x)


class _Rounded(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        return _to_8_bits(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _to_8_bits(gradient)


def _rounded_product(x: Tensor, weight: Tensor) -> Tensor:
    if x.dtype != torch.bfloat16:
        return _product(x, weight)
    return _Rounded.apply(_product(_Rounded.apply(x.float()), _Rounded.apply(weight.float())))


def emulation() -> Any:
    return patch.object(mlp, "_product", _rounded_product)


if __name__ == "__main__":
    with emulation():
        main()
