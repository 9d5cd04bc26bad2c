"""Getting the most from oneDNN, the library that multiplies matrices on a CPU."""

import ctypes
import platform
from collections.abc import Sequence
from functools import cache

import torch

_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = 1, -1, -3
_ALLOCATOR = {
    # No fast bins, which each product fills and the next large tensor empties.
    _M_MXFAST: 0,
    # Keep an update's tensors on the heap, or the next must fault each of their pages in again.
    _M_TRIM_THRESHOLD: 256 << 20,
    _M_MMAP_THRESHOLD: 32 << 20,
}
# The multiplications in a product that takes oneDNN and MKL equally long.
_BREAK_EVEN = 700_000


def tune_allocator() -> None:
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in _ALLOCATOR.items():
            ctypes.CDLL(None).mallopt(parameter, value)


def gains_from_onednn(products: Sequence[int]) -> bool:
    """For float32 products of these sizes. On AMD it is twice as fast as MKL, but slow to call."""
    return sum(products) > _BREAK_EVEN * len(products) and not _stays_on_mkl()


class ThroughOneDNN:
    """Within it, float32 products go to oneDNN. Allowing bf16 is PyTorch's only switch for that."""

    def __enter__(self) -> None:
        self.before = torch._C._get_fp32_precision_getter("mkldnn", "matmul")
        torch._C._set_fp32_precision_setter("mkldnn", "matmul", "bf16")

    def __exit__(self, *_: object) -> None:
        torch._C._set_fp32_precision_setter("mkldnn", "matmul", self.before)


@cache
def _stays_on_mkl() -> bool:
    """oneDNN needs AVX-512 to gain, and must not take up that permission, as it does with AMX."""
    if torch.cpu._is_amx_tile_supported() or not torch.cpu._is_avx512_supported():
        return True
    values = torch.linspace(1, 2, 256 * 256).view(1, 256, 256)
    with ThroughOneDNN():
        return not torch.equal(torch.bmm(values, torch.eye(256)[None]), values)
