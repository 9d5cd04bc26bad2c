import runpy
from pathlib import Path

import torch

from mbrl.nn import Runtime, StackedMLP

SCRIPT = Path(__file__).parents[1] / "experiments" / "emulated_bf16.py"


def test_the_compiled_emulation_rounds_as_real_bf16_does():
    net, x = StackedMLP([3, 32, 32, 2], 2, dtype=torch.bfloat16), torch.randn(64, 3)

    def output_and_gradients(x, exact=False):
        y = net(x, exact=exact)
        parts = [y, *torch.autograd.grad(y.square().sum(), list(net.weights))]
        return [part.detach() for part in parts]

    with runpy.run_path(str(SCRIPT))["emulation"]():
        emulated = Runtime().compile(output_and_gradients)(x)
    real, exact = output_and_gradients(x), output_and_gradients(x, exact=True)
    for ours, theirs, unrounded in zip(emulated, real, exact, strict=True):
        assert (ours - theirs).abs().mean() < 0.05 * (unrounded - theirs).abs().mean()
