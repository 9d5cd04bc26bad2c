"""Where and how updates run: device, precision and compilation."""

import logging
import os
import shutil
from collections.abc import Callable
from typing import Any, cast

import torch

from mbrl.errors import InputError, require_choice
from mbrl.nn.compiled import Compiled
from mbrl.nn.cpu_tuning import tune_allocator

log = logging.getLogger(__name__)


class Runtime:
    """Shared by the parts of one agent. `precision="auto"` is bf16 where a CPU has it natively."""

    def __init__(
        self,
        device: str = "cpu",
        precision: str = "auto",
        compile: bool = True,
        cuda_graphs: bool = True,
    ) -> None:
        require_choice("precision", precision, ("auto", "fp32", "bf16"))
        self.device = torch.device(device)
        on_gpu = self.device.type == "cuda"
        if on_gpu and (self.device.index or 0) >= torch.cuda.device_count():
            raise InputError(
                f"device={device} needs a CUDA GPU, but PyTorch {torch.__version__} sees "
                f"{torch.cuda.device_count()}. Use device=cpu."
            )
        if precision == "auto":
            precision = "bf16" if not on_gpu and torch.cpu._is_avx512_bf16_supported() else "fp32"
        self.dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        self.compiles = compile and _has_compiler()
        self.cuda_graphs = cuda_graphs and on_gpu
        if not on_gpu:
            tune_allocator()

    def compile[Function: Callable[..., Any]](self, function: Function) -> Function:
        """See `Compiled` for what the function may do."""
        if not self.compiles:
            return function
        return cast(Function, Compiled(function, self.device, self.cuda_graphs))


def _has_compiler() -> bool:
    names = [os.environ["CXX"]] if "CXX" in os.environ else ["g++", "clang++", "cl"]
    if any(map(shutil.which, names)):
        return True
    log.warning("No C++ compiler found (%s): running eagerly, which is slower.", ", ".join(names))
    return False
