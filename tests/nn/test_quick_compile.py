import gc

import pytest
import sympy

from mbrl.nn.quick_compile import shortcuts

x, y = sympy.symbols("x y", integer=True)


@pytest.mark.parametrize(
    "index", [sympy.Integer(3), 256 * x + y + 7, (x + 1) * y - x * y, (x**2 + x) / x, x + 1 > x + y]
)
def test_an_index_is_simplified_as_sympy_would(index):
    with shortcuts():
        quick = sympy.simplify(index)
    assert quick == sympy.simplify(index)


def test_nothing_stays_changed_after_a_failure():
    before = sympy.simplify, gc.get_threshold()
    with pytest.raises(KeyError), shortcuts():
        raise KeyError
    assert (sympy.simplify, gc.get_threshold()) == before
