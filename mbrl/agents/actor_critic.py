"""What the soft actor-critic learners share: a policy, twin critics and a temperature."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mbrl.agents.policy import Policy
from mbrl.data import ReplayBuffer, Transitions
from mbrl.nn import Adam, Normalizer, Runtime, StackedMLP
from mbrl.nn.averaging import move_towards


class ActorCritic(nn.Module):
    """Rewards are divided by their typical size in the warm-up, so their unit does not matter.

    `target_entropy` defaults to −action_size. With an `average_rate` below 1, `final_policy`, which
    is evaluated and shipped, is a moving average of the trained policy's weights. No reward
    counts as worse than `penalty_limit` typical ones.
    """

    reward_size: Tensor

    def __init__(
        self,
        state_size: int,
        action_size: int,
        runtime: Runtime,
        hidden: Sequence[int] = (256, 256),
        activation: str = "relu",
        critic_layer_norm: bool = False,
        learning_rate: float = 3e-4,
        discount: float = 0.99,
        target_rate: float = 0.005,
        initial_temperature: float = 0.2,
        target_entropy: float | None = None,
        decorrelate: bool = False,
        average_rate: float = 1.0,
        penalty_limit: float | None = None,
    ) -> None:
        super().__init__()
        self.state_size, self.action_size, self.runtime = state_size, action_size, runtime
        self.discount, self.target_rate = discount, target_rate
        self.target_entropy = -action_size if target_entropy is None else target_entropy
        self.policy = Policy(
            state_size, action_size, hidden, activation, runtime.dtype, decorrelate
        )
        self.average_rate, self.penalty_limit = average_rate, penalty_limit
        if average_rate < 1:
            self.averaged_policy = copy.deepcopy(self.policy).requires_grad_(False)
            self.averaged_policy.normalizer = self.normalizer
        layer_norm = [1e-5] * len(hidden) if critic_layer_norm else []
        sizes = [state_size + action_size, *hidden, 1]
        self.critics = StackedMLP(sizes, 2, activation, runtime.dtype, layer_norm)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(initial_temperature)))
        self.critic_optimizer = Adam(self.critics.parameters(), learning_rate)
        actor = [*self.policy.parameters(), self.log_temperature]
        self.actor_optimizer = Adam(actor, learning_rate)
        # Zero until a reward other than zero is seen.
        self.register_buffer("reward_size", torch.zeros((), dtype=torch.float64))
        self.to(runtime.device)
        self._act = runtime.compile(self._both_actions)

    @property
    def normalizer(self) -> Normalizer:
        return self.policy.normalizer

    @property
    def final_policy(self) -> Policy:
        return self.averaged_policy if self.average_rate < 1 else self.policy

    @property
    def smooth(self) -> bool:
        return self.critics.smooth

    def calibrate(self, buffer: ReplayBuffer) -> None:
        """Take the buffer's new transitions into the state and reward statistics."""
        new = Transitions.unpack(buffer.since(int(self.normalizer.count)), self.state_size)
        self.normalizer.update(new.state)
        sizes = new.reward[new.reward != 0].abs()
        if not self.reward_size and len(sizes):
            # The median, since rare penalties can be a thousand times the usual reward.
            self.reward_size.copy_(sizes.median())

    def act(self, observation: np.ndarray, explore: bool) -> np.ndarray:
        state = torch.from_numpy(observation[None]).to(self.runtime.device)
        return self._act(state).cpu().numpy()[int(explore)]

    def _both_actions(self, state: Tensor) -> Tensor:
        sampled, _ = self.policy.sample(state, exact=True)
        return torch.cat([self.best_action(state), sampled]).detach()

    def best_action(self, states: Tensor) -> Tensor:
        return self.final_policy(states)

    def improve_policy(self, actor_loss: Tensor, log_prob: Tensor) -> None:
        """One step for the policy and the temperature."""
        excess_entropy = -log_prob.detach().mean() - self.target_entropy
        self.actor_optimizer.minimize(actor_loss + self.log_temperature * excess_entropy)
        if self.average_rate < 1:
            move_towards(self.averaged_policy, self.policy, self.average_rate)

    def sample_action(self, states: Tensor) -> Tensor:
        return self.policy.sample(states)[0]

    def scaled(self, reward: Tensor) -> Tensor:
        unit = torch.where(self.reward_size > 0, self.reward_size, 1)
        scaled = (reward / unit).to(self.log_temperature.dtype)
        return scaled.clamp(min=-self.penalty_limit) if self.penalty_limit else scaled

    def q(self, critics: StackedMLP, states: Tensor, actions: Tensor, **options: bool) -> Tensor:
        """Both critics' values: (2, batch)."""
        features = torch.cat([self.normalizer(states).to(actions.dtype), actions], -1)
        return critics(features, **options).squeeze(-1)

    def state_value(self, states: Tensor) -> Tensor:
        """A frozen, deterministic V: (batch, state_size) -> (batch,)."""
        return self.q(self.critics, states, self.policy(states), frozen=True, exact=True).mean(0)

    def report(
        self, critic_loss: Tensor, actor_loss: Tensor, log_prob: Tensor
    ) -> dict[str, Tensor]:
        return {
            "loss/critic": critic_loss.detach(),
            "loss/actor": actor_loss.detach(),
            "policy/entropy": -log_prob.detach().mean(),
            "policy/temperature": self.log_temperature.detach().exp(),
        }
