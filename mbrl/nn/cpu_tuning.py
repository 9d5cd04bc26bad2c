"""Send float32 products to oneDNN, which on AMD processors is twice as fast as the default MKL."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import torch


def fast_products() -> AbstractContextManager[None]:
    return nullcontext() if stays_on_mkl() else _through_onednn()


@contextmanager
def _through_onednn() -> Iterator[None]:
    # Allowing bf16 is PyTorch's only switch that routes float32 `bmm` to oneDNN.
    before = torch._C._get_fp32_precision_getter("mkldnn", "matmul")
    torch._C._set_fp32_precision_setter("mkldnn", "matmul", "bf16")
    try:
        yield
    finally:
        torch._C._set_fp32_precision_setter("mkldnn", "matmul", before)


@cache
def stays_on_mkl() -> bool:
    """oneDNN needs AVX-512 to gain, and must not take up that permission, as it does with AMX."""
    if torch.cpu._is_amx_tile_supported() or not torch.cpu._is_avx512_supported():
        return True
    values = torch.linspace(1, 2, 256 * 256).view(1, 256, 256)
    with _through_onednn():
        return not torch.equal(torch.bmm(values, torch.eye(256)[None]), values)
