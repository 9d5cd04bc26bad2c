import pytest
import torch

from mbrl.errors import InputError
from mbrl.nn import Runtime
from mbrl.nn.cpu_tuning import fast_products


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


def test_branching_on_a_tensor_is_explained():
    compiled = Runtime().compile(lambda x: x if x.sum() > 0 else -x)
    with pytest.raises(InputError, match="compile=false"):
        compiled(torch.ones(2))


def test_fast_float32_products_keep_their_precision():
    a, b = torch.randn(2, 2, 256, 256)
    with fast_products():
        product = torch.bmm(a, b)
    assert (product - a.double() @ b.double()).abs().max() < 1e-3
