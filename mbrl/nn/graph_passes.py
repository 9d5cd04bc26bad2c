"""Rewrites that Inductor applies to the functional form of a traced update."""

import torch
from torch import fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files


class ComputeOnce(CustomGraphPass):
    """Merge repeated operations, such as the cast of one weight at each step of a rollout."""

    def __call__(self, graph: fx.Graph) -> None:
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

    def uuid(self) -> bytes:
        return get_hash_for_files((__file__,))
