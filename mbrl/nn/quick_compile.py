"""Sparing Inductor work that changes nothing in the code that it writes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import sympy
from sympy import simplify
from torch._inductor.codegen import common


@contextmanager
def shortcuts() -> Iterator[None]:
    # A singleton, whose tables are built again for each operation of each kernel.
    handler = cache(common.DtypePropagationOpsHandler)
    thresholds = gc.get_threshold()
    # Graphs stay alive until the end, so frequent collections find little.
    gc.set_threshold(5000, 10, 1000)
    try:
        with (
            patch.object(common, "DtypePropagationOpsHandler", handler),
            patch.object(sympy, "simplify", _simplify_index),
        ):
            yield
    finally:
        gc.set_threshold(*thresholds)


def _simplify_index(index: sympy.Basic, **options: object) -> sympy.Basic:
    """Most indices are sums of multiples of variables, which nothing makes simpler."""
    linear = isinstance(index, sympy.Expr) and all(
        term.is_Atom for term in index.as_coefficients_dict()
    )
    return index if linear else simplify(index, **options)
