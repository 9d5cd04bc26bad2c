import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from mbrl.nn.graph_passes import Rewrites

aten = torch.ops.aten


def rewritten(function, *shapes, on_onednn=True):
    """Checks the values, and returns the shapes of the products that are left."""
    torch.manual_seed(0)
    inputs = [torch.randn(shape) for shape in shapes]
    module = make_fx(function, tracing_mode="fake")(*inputs)
    # Inductor does this before it calls the rewrites.
    for node in module.graph.find_nodes(op="call_function", target=aten.view.default):
        node.target = aten.reshape.default
    Rewrites(on_cpu=True, on_onednn=on_onednn)(module.graph)
    module.graph.lint()
    module.recompile()
    torch.testing.assert_close(module(*inputs), function(*inputs), rtol=1e-4, atol=1e-3)
    products = [n for n in module.graph.nodes if n.target in (aten.mm.default, aten.bmm.default)]
    return [tuple(node.meta["val"].shape) for node in products]


def test_two_passes_through_one_net_are_joined():
    def two_passes(a, b, first, second):
        return (a @ first).relu() @ second, (b.sin() @ first).relu() @ second

    assert rewritten(two_passes, (10, 9), (20, 9), (9, 16), (16, 12)) == [(30, 16), (30, 12)]


def test_a_pass_that_needs_the_one_before_is_not_joined():
    assert rewritten(lambda a, w: (a @ w).tanh() @ w, (10, 9), (9, 9)) == [(10, 9), (10, 9)]


@pytest.mark.parametrize(
    ("use", "columns"),
    [
        (lambda y: y.sum([0], True).view(10, 30)[:, 18:], 12),
        (lambda y: y[..., 5:-15], 10),
        (lambda y: y[..., ::2], 30),
        (lambda y: y[:, 2:], 30),
        (lambda y: y.view(40, 15)[:, 5:], 30),
        (lambda y: y[..., 18:] + y.sum(), 30),
        (lambda y: y.softmax(-1)[..., 18:], 30),
    ],
)
def test_only_columns_that_nothing_reads_are_dropped(use, columns):
    products = rewritten(lambda a, b: use(torch.bmm(a, b)), (2, 10, 9), (2, 9, 30))
    assert products == [(2, 10, columns)]


@pytest.mark.parametrize("stack", [(), (3,)])
@pytest.mark.parametrize(("terms", "columns"), [(1, 20), (7, 20), (20, 1), (20, 7), (3, 3), (5, 2)])
def test_a_narrow_product_needs_no_call(stack, terms, columns):
    product = torch.bmm if stack else torch.mm
    shapes = (*stack, terms, 10), (*stack, columns, terms)
    assert rewritten(lambda a, b: product(a.mT, b.mT), *shapes) == []


def test_mkl_gets_a_thin_product_transposed():
    assert rewritten(lambda a, b: a @ b, (64, 20), (20, 10), on_onednn=False) == [(10, 64)]
