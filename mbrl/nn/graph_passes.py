"""Rewrites that Inductor applies to the functional form of a traced update."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch._inductor.inductor_prims import force_stride_order
from torch._inductor.pattern_matcher import stable_topological_sort

Call = Callable[..., fx.Node]

aten = torch.ops.aten
PRODUCTS = (aten.mm.default, aten.bmm.default)
_THIN, _NARROW = 48, 8
# In a graph with more products, such as a rollout's, unrolling them takes too long to compile.
_FEW_PRODUCTS = 40


class Rewrites(CustomGraphPass):
    def __init__(self, on_cpu: bool, on_onednn: bool) -> None:
        self.on_cpu, self.on_onednn = on_cpu, on_onednn

    def __call__(self, graph: fx.Graph) -> None:
        _compute_once(graph)
        if not self.on_cpu:
            return
        _join_products(graph)
        _rewrite_products(graph, _without_unused_columns)
        if sum(node.target in PRODUCTS for node in graph.nodes) <= _FEW_PRODUCTS:
            _rewrite_products(graph, _unrolled)
        if not self.on_onednn:
            _rewrite_products(graph, _transposed)

    def uuid(self) -> bytes:
        return get_hash_for_files((__file__,), str((self.on_cpu, self.on_onednn)))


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


def _join_products(graph: fx.Graph) -> None:
    """Compute AW and BW in one call, as for the policy at a batch's states and next states."""
    # Products with equally many others before them cannot depend on each other.
    depth: dict[fx.Node, int] = {}
    groups: dict[object, list[fx.Node]] = defaultdict(list)
    for node in graph.nodes:
        depth[node] = max((depth[each] for each in node.all_input_nodes), default=0)
        if node.target is aten.mm.default:
            depth[node] += 1
            groups[depth[node], node.args[1]].append(node)
    for products in (group for group in groups.values() if len(group) > 1):
        with graph.inserting_before(products[0]):
            rows = _call(graph, aten.cat.default, [product.args[0] for product in products])
            joined, end = _call(graph, aten.mm.default, rows, products[0].args[1]), 0
            for product in products:
                start, end = end, end + _shape(product)[0]
                product.replace_all_uses_with(
                    _call(graph, aten.slice.Tensor, joined, 0, start, end)
                )
        for product in products:
            graph.erase_node(product)
    stable_topological_sort(graph)


def _rewrite_products(graph: fx.Graph, rewrite: Callable[..., fx.Node | None]) -> None:
    """`rewrite(call, product, left, right)` may give a node to replace a float32 product."""
    for node in list(graph.nodes):
        if node.target in PRODUCTS and node.meta["val"].dtype == torch.float32:
            with graph.inserting_before(node):
                replacement = rewrite(partial(_call, graph), node, *node.args)
            if replacement is not None:
                node.replace_all_uses_with(replacement)
                graph.erase_node(node)


def _without_unused_columns(
    call: Call, product: fx.Node, left: fx.Node, right: fx.Node
) -> fx.Node | None:
    """Of the critics' gradient by their input, the actor reads only the action's columns."""
    node, columns = product, _shape(product)[-1]
    while len(node.users) == 1:
        user, last = next(iter(node.users)), len(_shape(node)) - 1
        if user.target is aten.slice.Tensor and len(user.args) == 4 and user.args[1] == last:
            start, end, _ = slice(*user.args[2:]).indices(columns)
            used = call(product.target, left, call(aten.slice.Tensor, right, -1, start, end))
            return call(aten.constant_pad_nd.default, used, [start, columns - end])
        sums_members = user.target is aten.sum.dim_IntList and user.args[1] == [0] and last > 0
        reshapes = user.target is aten.reshape.default and _shape(user)[-1:] == (columns,)
        if not (sums_members or reshapes):
            break
        node = user
    return None


def _unrolled(call: Call, product: fx.Node, left: fx.Node, right: fx.Node) -> fx.Node | None:
    """With a narrow right factor, sums that fuse with their neighbours beat a library's call."""
    terms, columns = _shape(right)[-2:]

    def part(node: fx.Node, dimension: int, index: int) -> fx.Node:
        return call(aten.slice.Tensor, node, dimension, index, index + 1)

    def in_rows(node: fx.Node) -> fx.Node:
        strides = node.meta["val"].new_empty(_shape(node)).stride()
        return call(force_stride_order, call(aten.clone.default, node), strides)

    if 0 < terms < min(_NARROW, columns + 1):
        rows = in_rows(right)
        outer = [call(aten.mul.Tensor, part(left, -1, i), part(rows, -2, i)) for i in range(terms)]
        return reduce(partial(call, aten.add.Tensor), outer)
    if 0 < columns < _NARROW:
        rows = in_rows(_swapped(call, right))
        each = [call(aten.mul.Tensor, left, part(rows, -2, i)) for i in range(columns)]
        return call(aten.cat.default, [call(aten.sum.dim_IntList, x, [-1], True) for x in each], -1)
    return None


def _transposed(call: Call, product: fx.Node, left: fx.Node, right: fx.Node) -> fx.Node | None:
    """Compute AB as (BᵀAᵀ)ᵀ if it has few columns, which MKL does two to four times as fast."""
    rows, columns = _shape(product)[-2:]
    if 1 < columns < _THIN <= rows:
        return _swapped(call, call(product.target, _swapped(call, right), _swapped(call, left)))
    return None


def _swapped(call: Call, node: fx.Node) -> fx.Node:
    return call(aten.permute.default, node, [0, 2, 1] if len(_shape(node)) == 3 else [1, 0])


def _shape(node: fx.Node) -> tuple[int, ...]:
    return tuple(node.meta["val"].shape)


def _call(graph: fx.Graph, operation: Any, *arguments: Any) -> fx.Node:
    """A new node that knows its shape."""
    node = graph.call_function(operation, arguments)
    node.meta["val"] = operation(*fx.map_arg(arguments, lambda each: each.meta["val"]))
    return node
