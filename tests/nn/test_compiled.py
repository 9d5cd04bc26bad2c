import numpy as np
import pytest
import torch

from mbrl.nn import Runtime
from mbrl.nn.tracing import trace


def test_compiling_runs_the_function_once_on_live_state_and_keeps_the_random_stream(device):
    total, rate = torch.zeros(3, device=device), torch.ones((), device=device)

    def accumulate(x):
        total.add_(rate * x)
        return {"draws": torch.randn_like(x) - torch.randn_like(x)}

    compiled, ones = Runtime(device).compile(accumulate), torch.ones(3, device=device)
    torch.manual_seed(1)
    first, second = compiled(ones)["draws"], compiled(ones)["draws"]
    rate.fill_(10)
    torch.manual_seed(1)
    assert torch.equal(compiled(ones)["draws"], first)
    assert first.all() and not torch.equal(first, second)
    assert total.tolist() == [12, 12, 12]
    assert len(compiled.programs) == 1


LEAVING_TORCH = {
    "if": lambda x: x if x.sum() > 4 else -x,
    "item": lambda x: x * x[0].item(),
    "numpy": lambda x: torch.from_numpy(np.abs(x.detach().numpy())),
    "array": lambda x: torch.as_tensor(np.asarray(x) + 1),
    "tolist": lambda x: torch.tensor(x.tolist()),
    "data": lambda x: 2 * x.data,
    "list": lambda x: torch.tensor([x[0], x[1]]),
    "legacy list": lambda x: torch.Tensor([x[0], x[1]]),
    "mask": lambda x: x * len(x[x > 2]),
}


@pytest.mark.parametrize("function", LEAVING_TORCH.values(), ids=LEAVING_TORCH)
def test_a_value_that_leaves_torch_is_not_frozen_at_the_first_call(function, caplog):
    calls = torch.zeros(())

    def counted(x):
        calls.add_(1)
        return function(x)

    compiled = Runtime().compile(counted)
    for x in (torch.ones(2), torch.tensor([3.0, 5.0])):
        assert torch.equal(compiled(x), function(x))
    assert calls == 2
    assert caplog.text.count("eagerly") == 1
    caplog.clear()


def test_fast_float32_products_keep_their_precision():
    a, b = torch.randn(2, 2, 256, 256)
    product = Runtime().compile(torch.bmm)(a, b)
    assert (product - a.double() @ b.double()).abs().max() < 1e-3


def test_a_trace_counts_the_multiplications_of_its_float32_products():
    def function(a, b):
        return a @ b, a.bfloat16() @ b.bfloat16(), a.expand(7, 2, 3).bmm(b.expand(7, 3, 5))

    assert trace(function, [torch.ones(2, 3), torch.ones(3, 5)]).products == [30, 210]


def test_results_that_are_views_or_repeats_are_right_at_every_call(device):
    total = torch.zeros(2, device=device)

    def step(x):
        total.add_(x[0])
        doubled = 2 * x
        return {"row": doubled[1], "all": [doubled, doubled], "input": x.T}, total.sum()

    compiled = Runtime(device).compile(step)
    for count in (1, 2, 3):
        x = torch.tensor([[1.0, 2.0], [3.0, count]], device=device)
        results, summed = compiled(x)
        torch.testing.assert_close(results, {"row": 2 * x[1], "all": [2 * x] * 2, "input": x.T})
        assert summed == 3 * count
