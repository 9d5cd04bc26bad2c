"""Rewrites that Inductor applies to the functional form of a traced update."""

import torch
from torch import fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files

aten = torch.ops.aten
_THIN = 48


class Rewrites(CustomGraphPass):
    def __init__(self, on_mkl: bool) -> None:
        self.on_mkl = on_mkl

    def __call__(self, graph: fx.Graph) -> None:
        _compute_once(graph)
        if self.on_mkl:
            _transpose_thin_products(graph)

    def uuid(self) -> bytes:
        return get_hash_for_files((__file__,), str(self.on_mkl))


def _compute_once(graph: fx.Graph) -> None:
    """Merge repeated operations, such as the cast of one weight at each step of a rollout."""
    first: dict[object, fx.Node] = {}
    for node in list(graph.nodes):
        operation = node.target
        if (
            not isinstance(operation, torch._ops.OpOverload)
            or operation._schema.is_mutable
            or torch.Tag.nondeterministic_seeded in operation.tags
            or not node.all_input_nodes
        ):
            continue
        earlier = first.setdefault((operation, repr(node.args), repr(node.kwargs)), node)
        if earlier is not node:
            node.replace_all_uses_with(earlier)
            graph.erase_node(node)


def _transpose_thin_products(graph: fx.Graph) -> None:
    """Compute AB as (BᵀAᵀ)ᵀ if it has few columns, which MKL does two to four times as fast."""
    for node in list(graph.nodes):
        if node.target not in (aten.mm.default, aten.bmm.default):
            continue
        *stack, rows, columns = node.meta["val"].shape
        if node.meta["val"].dtype == torch.float32 and 1 < columns < _THIN <= rows:
            swap = [0, 2, 1] if stack else [1, 0]
            with graph.inserting_before(node):
                factors = [graph.call_function(aten.permute.default, (x, swap)) for x in node.args]
                product = graph.call_function(node.target, tuple(reversed(factors)))
                node.replace_all_uses_with(
                    graph.call_function(aten.permute.default, (product, swap))
                )
            graph.erase_node(node)
