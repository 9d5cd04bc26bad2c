"""A neural model of a plant, for when the plant itself cannot be differentiated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, optim

from mbrl.control.anchored import AnchoredNet
from mbrl.control.regulator import PlantFunction, Regulator
from mbrl.errors import DivergedError, InputError, require_choice
from mbrl.nn import Normalizer

# Each with the learning rate that it has unless given another.
OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "sgd": partial(optim.SGD, lr=0.1),
    "momentum": partial(optim.SGD, lr=0.05, momentum=0.9),
    "adam": partial(optim.Adam, lr=0.01, fused=True),
    "lbfgs": partial(optim.LBFGS, line_search_fn="strong_wolfe", history_size=20),
}
# The critics try actions past the range, about a policy that is itself not zero.
_ACTION_MARGIN = 2.5
_EXACT_FIT = 1e-10


@dataclass(frozen=True)
class ModelFit:
    """How x′ = x + MLP(x, u) is fitted to `samples` random transitions, by mean squared error.

    `lbfgs` takes all the samples at each step. The others take `batch_size` of them, at a rate that
    falls to zero along a cosine.
    """

    optimizer: str = "lbfgs"
    hidden: Sequence[int] = (32, 32)
    samples: int = 2000
    steps: int = 1000
    batch_size: int = 256
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        require_choice("optimizer", self.optimizer, OPTIMIZERS)

    def fit(self, problem: Regulator) -> tuple[PlantFunction, dict[str, float]]:
        """The frozen model, and its relative errors on new samples. The plant is only sampled."""
        n = len(problem.state_range)
        unit = torch.cat([problem.state_unit, _ACTION_MARGIN * problem.action_unit])

        @torch.no_grad()
        def measure(joint: Tensor) -> Tensor:
            return problem.step(joint[:, :n], joint[:, n:])

        inputs, held_out = torch.empty(2, self.samples, len(unit)).uniform_(-1, 1) * unit
        changes = measure(inputs) - inputs[:, :n]
        if not changes.isfinite().all():
            raise InputError("the plant returned NaN or infinity within its ranges")
        spread = Normalizer(n)
        spread.update(changes)
        net = AnchoredNet(unit, spread.std, n, self.hidden)
        self._descend(net, lambda rows: (net(inputs[rows]) - changes[rows]) * spread.inverse_std)
        net.requires_grad_(False)

        def predict(joint: Tensor) -> Tensor:
            return joint[:, :n] + net(joint)

        def slopes(function: Callable[[Tensor], Tensor]) -> Tensor:
            nudges = torch.diag(1e-3 * unit)
            return torch.stack([function(held_out + d) - function(held_out - d) for d in nudges])

        errors = {
            "model/error": _distance(predict(held_out), measure(held_out), problem.state_unit),
            "model/jacobian_error": _distance(slopes(predict), slopes(measure), problem.state_unit),
        }
        return lambda state, action: predict(torch.cat([state, action], -1)), errors

    def _descend(self, net: AnchoredNet, residuals: Callable[[Tensor | slice], Tensor]) -> None:
        full_batch = self.optimizer == "lbfgs"
        options: dict[str, float] = {"lr": self.learning_rate} if self.learning_rate else {}
        if full_batch:
            options["max_iter"] = self.steps
        optimizer = OPTIMIZERS[self.optimizer](net.parameters(), **options)
        schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, self.steps)

        def loss() -> float:
            optimizer.zero_grad()
            if full_batch:
                # L-BFGS stops at absolute tolerances, which the logarithm makes relative.
                value = (residuals(slice(None)).square().mean() + _EXACT_FIT).log()
            else:
                value = residuals(torch.randperm(self.samples)[: self.batch_size]).square().mean()
            if not value.isfinite():
                raise DivergedError("the plant's model diverged: lower its learning_rate")
            value.backward()
            return value.item()

        for _ in range(1 if full_batch else self.steps):
            optimizer.step(loss)
            schedule.step()


def _distance(predicted: Tensor, true: Tensor, unit: Tensor) -> float:
    return float(((predicted - true) / unit).norm() / (true / unit).norm().clamp(min=1e-300))
