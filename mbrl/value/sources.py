"""Where model losses and samplers get V from. Calling one gives no gradient to its weights."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor, nn

from mbrl.nn import Adam, Normalizer, Runtime, StackedMLP

_TRACKING_RATE = 0.01


class Learner(Protocol):
    """What a value source needs of an actor-critic."""

    @property
    def normalizer(self) -> Normalizer: ...
    @property
    def smooth(self) -> bool: ...
    def state_value(self, states: Tensor) -> Tensor: ...


class Value(nn.Module):
    """V(states), told of every actor-critic update."""

    smooth: bool

    def __init__(self) -> None:
        super().__init__()
        self.updates = 0

    def learn(self, states: Tensor, soft_values: Tensor) -> dict[str, Tensor]:
        """See one update's states (batch, state_size) and min Q − α log π there (batch,)."""
        self.updates += 1
        return {}

    def get_extra_state(self) -> int:
        return self.updates

    def set_extra_state(self, state: int) -> None:
        self.updates = state


class CriticValue(Value):
    """The critics' value of the policy's most likely action, as VaGraM reads it."""

    def __init__(self, learner: Learner) -> None:
        super().__init__()
        self.state_value = learner.state_value
        self.smooth = learner.smooth

    def forward(self, states: Tensor) -> Tensor:
        """(..., state_size) -> (...)."""
        return self.state_value(states.reshape(-1, states.shape[-1])).view(states.shape[:-1])


class ValueNetwork(Value):
    """A net of its own, regressed on the soft value at every `update_every`-th update.

    It predicts in units of its targets' recent spread, so it keeps up as values grow. It runs in
    float32 always: losses take differences of nearby values.
    """

    target_mean: Tensor
    target_std: Tensor

    def __init__(
        self,
        learner: Learner,
        runtime: Runtime,
        hidden: Sequence[int] = (128, 128),
        activation: str = "silu",
        learning_rate: float = 1e-3,
        update_every: int = 5,
    ) -> None:
        super().__init__()
        self.normalizer = learner.normalizer
        self.net = StackedMLP([len(self.normalizer.mean), *hidden, 1], activation=activation)
        self.smooth = self.net.smooth
        self.optimizer = Adam(self.net.parameters(), learning_rate)
        self.update_every = update_every
        self.register_buffer("target_mean", torch.zeros(()))
        self.register_buffer("target_std", torch.ones(()))
        self.to(runtime.device)
        self._regress = runtime.compile(self._regression_step)

    def forward(self, states: Tensor) -> Tensor:
        """(..., state_size) -> (...)."""
        features = self.normalizer(states).reshape(-1, states.shape[-1])
        standardized = self.net(features, frozen=True).view(states.shape[:-1])
        return self.target_mean + self.target_std * standardized

    def learn(self, states: Tensor, soft_values: Tensor) -> dict[str, Tensor]:
        super().learn(states, soft_values)
        return {} if self.updates % self.update_every else self._regress(states, soft_values)

    def _regression_step(self, states: Tensor, targets: Tensor) -> dict[str, Tensor]:
        rate = (1 / (self.optimizer.count + 1)).clamp(min=_TRACKING_RATE)
        self.target_mean.lerp_(targets.mean(), rate)
        spread = (targets - self.target_mean).square().mean().sqrt()
        self.target_std.lerp_(spread.clamp(min=1e-6), rate)
        predicted = self.net(self.normalizer(states)).flatten()
        loss = (predicted - (targets - self.target_mean) / self.target_std).square().mean()
        self.optimizer.minimize(loss)
        return {"loss/value": loss.detach()}
