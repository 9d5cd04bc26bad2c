"""Noticing when a value leaves PyTorch, since a trace would then keep it as a constant."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

_READS = "reads a tensor's value in Python (`if`, `.item()`)"
_EXITS = {
    **dict.fromkeys([Tensor.__bool__, Tensor.__float__, Tensor.__int__, Tensor.__index__], _READS),
    **dict.fromkeys([Tensor.numpy, Tensor.__array__, Tensor.__dlpack__], "uses NumPy"),
    Tensor.tolist: "calls .tolist()",
    Tensor.data.__get__: "reads .data",  # type: ignore[attr-defined]
}
_CONSTRUCTORS = (torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor)


class UntraceableError(Exception):
    """The message says what the function does that a graph cannot hold."""


@contextmanager
def values_stay_in_torch() -> Iterator[None]:
    with _Calls(), _Operations():
        yield


class _Calls(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _EXITS:
            raise UntraceableError(_EXITS[func])
        if func in _CONSTRUCTORS:
            lists = [argument for argument in args if isinstance(argument, list | tuple)]
            if pytree.tree_any(torch.is_tensor, lists):
                raise UntraceableError("makes a tensor from a list of tensors")
        return func(*args, **(kwargs or {}))


class _Operations(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.Tag.data_dependent_output in func.tags:
            raise UntraceableError(_READS)
        by_position = func is torch.ops.aten.index.Tensor and not any(
            index is not None and index.dtype == torch.bool for index in args[1]
        )
        if torch.Tag.dynamic_output_shape in func.tags and not by_position:
            raise UntraceableError("makes a tensor whose shape depends on values (`x[mask]`)")
        return func(*args, **(kwargs or {}))
