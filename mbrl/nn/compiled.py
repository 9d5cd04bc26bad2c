"""Whole updates as single Inductor graphs, replayed as CUDA graphs on a GPU."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from mbrl.nn.cpu_tuning import ThroughOneDNN, gains_from_onednn
from mbrl.nn.traceable import UntraceableError

Program = Callable[..., Sequence[Tensor]]
Assembler = Callable[[Iterator[Tensor]], Any]

log = logging.getLogger(__name__)
# Compiling for a CPU would warn of a missing GPU wherever the CUDA toolkit is installed.
logging.getLogger("torch.utils.cpp_extension").addFilter(
    lambda record: not record.getMessage().startswith("No CUDA runtime is found")
)

_INDUCTOR = {
    # Shapes are fixed by the key of `Compiled.programs`.
    "size_asserts": False,
    "alignment_asserts": False,
    # The generated CPU random numbers are scalar code, many times slower than the library's.
    "fallback_random": True,
    # No timing-based choice of kernels: a seed must fix the numbers.
    "deterministic": True,
    # These look for attention and the like, for seconds, and find nothing.
    "pattern_matcher": False,
    "joint_graph_constant_folding": False,
}
_ON_CPU = {
    # One process per core.
    "compile_threads": 1,
    # Two calls of the compiler for a graph, and not one for each of its kernels.
    "cpp_wrapper": True,
    # Apart, the kernels get a precompiled header, and the code that calls them no optimisation.
    "cpp_wrapper_build_separate": True,
    "aot_inductor.compile_wrapper_opt_level": "O0",
    # In a rollout, many operations read one buffer, and only near neighbours can be fused.
    "max_fusion_buffer_group_pairwise_attempts": 12,
    "loop_ordering_after_fusion": False,
    "loop_index_inversion_in_fusion": False,
    # Trust the processor's flags instead of building a test program for each.
    "cpp.vec_isa_ok": True,
    # Fused multiply-adds, as on a GPU.
    "cpp.enable_floating_point_contract_flag": "fast",
}


class Compiled:
    """A function of tensors, traced once for each set of input shapes.

    It may differentiate, draw random numbers, and read or update in place any tensor it closes
    over. Python values are fixed at the first call, which leaves no guards to check at the others.
    Results carry no gradient. A function that takes a tensor's value into Python is run as it is.
    """

    def __init__(
        self, function: Callable[..., Any], device: torch.device, cuda_graphs: bool
    ) -> None:
        self.function = function
        self.device = device
        self.cuda_graphs = cuda_graphs
        self.programs: dict[object, tuple[Program, Assembler]] = {}
        self.traceable = True

    def __call__(self, *arguments: Tensor) -> Any:
        if not self.traceable:
            return self.function(*arguments)
        inputs = [argument.detach().contiguous() for argument in arguments]
        key = tuple((tensor.shape, tensor.dtype) for tensor in inputs)
        if key not in self.programs:
            gpus = [self.device] if self.device.type == "cuda" else []
            try:
                with torch.random.fork_rng(gpus), torch.enable_grad():
                    self.programs[key] = self._build(inputs)
            except UntraceableError as cause:
                log.warning("A loss or rule %s: running its step eagerly, which is slower.", cause)
                self.traceable = False
                return self(*arguments)
        program, assemble = self.programs[key]
        return assemble(iter(program(*inputs)))

    def _build(self, inputs: list[Tensor]) -> tuple[Program, Assembler]:
        # These take seconds to import, which eager runs need not pay.
        from torch._inductor import config, standalone_compile

        from mbrl.nn.direct_call import DirectCall
        from mbrl.nn.graph_passes import Rewrites
        from mbrl.nn.quick_compile import shortcuts
        from mbrl.nn.tracing import trace

        # Inductor advises TF32, but float32 here means float32.
        warnings.filterwarnings("ignore", "TensorFloat32 tensor cores")
        graph, state, structure, products = trace(self.function, inputs)
        on_cpu = self.device.type == "cpu"
        on_onednn = on_cpu and gains_from_onednn(products)
        rewrites = {"post_grad_custom_pre_pass": Rewrites(on_cpu, on_onednn)}
        settings = _INDUCTOR | (_ON_CPU if on_cpu else {}) | rewrites
        with config.patch(settings), shortcuts(), torch.no_grad():
            compiled = standalone_compile(
                graph, [*state, *inputs], dynamic_shapes="from_example_inputs"
            )

        direct = DirectCall(compiled)
        library = ThroughOneDNN() if on_onednn else nullcontext()

        def program(*arguments: Tensor) -> Sequence[Tensor]:
            with library:
                return direct.call([*state, *arguments])

        ready = _capture(program, state, inputs) if self.cuda_graphs else program
        return ready, _assembler(structure)


def _assembler(structure: pytree.TreeSpec) -> Assembler:
    """`structure.unflatten` without its checks, which cost 2 % of an update."""
    if structure.is_leaf():
        return next
    parts, context = [_assembler(child) for child in structure.children()], structure.context
    join = pytree.SUPPORTED_NODES[structure.type].unflatten_fn
    return lambda leaves: join([part(leaves) for part in parts], context)


def _capture(program: Program, state: list[Tensor], inputs: list[Tensor]) -> Program:
    """Record the program's kernels once, so that each call is a single launch."""
    slots = [tensor.clone() for tensor in inputs]
    originals = [tensor.clone() for tensor in state]
    # Kernels load on their first run, which a capture does not allow.
    program(*slots)
    for tensor, original in zip(state, originals, strict=True):
        tensor.copy_(original)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = program(*slots)

    def replay(*arguments: Tensor) -> Sequence[Tensor]:
        for slot, argument in zip(slots, arguments, strict=True):
            slot.copy_(argument)
        graph.replay()
        return [result.clone() for result in results]

    return replay
