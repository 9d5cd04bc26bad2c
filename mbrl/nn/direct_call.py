"""Calling Inductor's generated code without the layers of Python around it."""

from collections.abc import Callable, Sequence
from operator import is_
from typing import Any
from unittest.mock import patch

from torch import Tensor
from torch._inductor.output_code import CompiledFxGraph


class DirectCall:
    """The layers cost 3 % of an update. The first call shows whether they do anything for it."""

    def __init__(self, wrapped: Callable[..., Sequence[Tensor]]) -> None:
        self.wrapped = wrapped
        self.call: Callable[[list[Tensor]], Sequence[Tensor]] = self._first_call

    def _first_call(self, inputs: list[Tensor]) -> Sequence[Tensor]:
        usual = CompiledFxGraph.__call__
        seen: list[tuple[Any, list[Tensor], list[Tensor]]] = []

        def watched(graph: CompiledFxGraph, arguments: list[Any]) -> Any:
            given = list(arguments)
            results = usual(graph, arguments)
            seen.append((graph.current_callable, given, list(results)))
            return results

        with patch.object(CompiledFxGraph, "__call__", watched):
            outputs = self.wrapped(*inputs)
        self.call = lambda inputs: self.wrapped(*inputs)
        match seen:
            case [(inner, given, results)] if _same(given, inputs) and _same(results, outputs):
                self.call = inner
        return outputs


def _same(first: Sequence[Tensor], second: Sequence[Tensor]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second, strict=True))
