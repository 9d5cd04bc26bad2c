"""Record one call of a function as a flat graph whose inputs include the state it touches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor, fx
from torch.fx.experimental import proxy_tensor
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from mbrl.nn.graph_passes import PRODUCTS
from mbrl.nn.traceable import values_stay_in_torch


class Trace(NamedTuple):
    """`graph(*state, *arguments)` returns the leaves of a result shaped like `structure`."""

    graph: fx.GraphModule
    state: list[Tensor]
    structure: pytree.TreeSpec
    products: list[int]
    """The number of multiplications in each product of float32 matrices."""


def trace(function: Callable[..., Any], arguments: Sequence[Tensor]) -> Trace:
    """Trace `function`, backward passes included. Its tensors are left as they were."""
    structures = []

    def flat(*inputs: Tensor) -> list[Tensor]:
        with values_stay_in_torch():
            leaves, structure = pytree.tree_flatten(function(*inputs))
        structures.append(structure)
        return leaves

    # A fake tensor for each node takes most of a trace's time, and Inductor makes its own.
    no_fakes = patch.object(proxy_tensor, "extract_val", lambda *_, **__: None)
    with _writes_undone() as recorder, no_fakes:
        # Clones, since one tensor passed twice would be traced as one input.
        module = proxy_tensor.make_fx(flat)(*(argument.clone() for argument in arguments))
    return Trace(*_lift_state(module), structures[0], recorder.products)


def _lift_state(module: fx.GraphModule) -> tuple[fx.GraphModule, list[Tensor]]:
    """Turn the tensors that the function closed over from constants into leading inputs."""
    graph = fx.Graph()
    state: list[Tensor] = []
    inputs: dict[object, fx.Node] = {}
    copies: dict[fx.Node, fx.Node] = {}
    for node in module.graph.find_nodes(op="get_attr"):
        tensor = getattr(module, node.target)
        identity = (tensor.data_ptr(), tensor.shape, tensor.stride())
        if identity not in inputs:
            inputs[identity] = graph.placeholder(f"state{len(state)}")
            state.append(tensor.detach())
        copies[node] = inputs[identity]
    for node in module.graph.nodes:
        if node.target is torch.ops.aten.detach.default:
            # The gradients are in the graph already.
            copies[node] = copies[node.args[0]]
        elif node.op != "get_attr":
            copies[node] = graph.node_copy(node, copies.__getitem__)
            copies[node].meta = {}
    return fx.GraphModule(torch.nn.Module(), graph), state


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.originals: list[tuple[Tensor, Tensor]] = []
        self.products: list[int] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in PRODUCTS and args[0].dtype == torch.float32:
            self.products.append(args[0].numel() * args[1].shape[-1])
        if torch.Tag.inplace_view not in func.tags:
            for declared, given in zip(func._schema.arguments, args, strict=False):
                if declared.alias_info and declared.alias_info.is_write:
                    self.originals += [(t, t.clone()) for t in pytree.tree_leaves(given)]
        return func(*args, **(kwargs or {}))


@contextmanager
def _writes_undone() -> Iterator[_Recorder]:
    """Tracing really runs the function, and a resumed run must not differ by that one call."""
    recorder = _Recorder()
    try:
        with recorder:
            yield recorder
    finally:
        with torch.no_grad():
            for tensor, original in reversed(recorder.originals):
                tensor.copy_(original.view_as(tensor))
