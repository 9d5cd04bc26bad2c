"""An optimiser step that traces into the same graph as the loss."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


class Adam(nn.Module):
    """AdamW. The learning rate is a tensor, so changing it compiles nothing anew."""

    learning_rate: Tensor
    count: Tensor

    def __init__(
        self, parameters: Iterable[Tensor], learning_rate: float, weight_decay: float = 0.0
    ) -> None:
        super().__init__()
        self.trained = list(parameters)
        self.weight_decay = weight_decay
        self.register_buffer("learning_rate", torch.tensor(float(learning_rate)))
        self.register_buffer("count", torch.zeros(()))
        for index, parameter in enumerate(self.trained):
            self.register_buffer(f"mean{index}", torch.zeros_like(parameter))
            self.register_buffer(f"square{index}", torch.zeros_like(parameter))

    def minimize(self, loss: Tensor) -> None:
        """One step down the gradient of a scalar loss."""
        self.step(torch.autograd.grad(loss, self.trained, materialize_grads=True))

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor]) -> None:
        self.count += 1
        correction = (1 - _BETA2**self.count).sqrt()
        # Stacked, the scalars are computed once instead of once for each weight.
        rate, epsilon = torch.stack(
            [self.learning_rate * correction / (1 - _BETA1**self.count), _EPSILON * correction]
        )
        for index, (parameter, gradient) in enumerate(zip(self.trained, gradients, strict=True)):
            mean, square = getattr(self, f"mean{index}"), getattr(self, f"square{index}")
            mean.mul_(_BETA1).add_(gradient, alpha=1 - _BETA1)
            square.mul_(_BETA2).add_(gradient * gradient, alpha=1 - _BETA2)
            if self.weight_decay:
                parameter.mul_(1 - self.learning_rate * self.weight_decay)
            parameter.sub_(rate * mean / (square.sqrt() + epsilon))

    def reset(self) -> None:
        """Forget the moments."""
        for buffer in self.buffers():
            if buffer is not self.learning_rate:
                buffer.zero_()
