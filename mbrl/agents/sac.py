"""Soft actor-critic (Haarnoja et al. 2018)."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from mbrl.agents.actor_critic import ActorCritic
from mbrl.data import Transitions
from mbrl.nn.averaging import move_towards


class SAC(ActorCritic):
    """The learner alone; `ModelFree` and `Dyna` decide what it learns from."""

    @cached_property
    def learn(self) -> Callable[[Tensor], tuple[dict[str, Tensor], Tensor]]:
        """One update on packed transitions (batch, width).

        Returns metrics, and the soft value min Q − α log π of each state (batch,).
        """
        return self.runtime.compile(self._update)

    def _update(self, rows: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        batch = Transitions.unpack(rows, self.state_size)
        temperature = self.log_temperature.detach().exp()

        with torch.no_grad():
            next_action, next_log_prob = self.policy.sample(batch.next_state)
            next_q = torch.minimum(*self.q(self.target_critics, batch.next_state, next_action))
            future = self.discount * (1 - batch.terminated.float())
            target = self.scaled(batch.reward) + future * (next_q - temperature * next_log_prob)
        q = self.q(self.critics, batch.state, batch.action.float())
        critic_loss = (q - target).square().mean()
        self.critic_optimizer.minimize(critic_loss)
        move_towards(self.target_critics, self.critics, self.target_rate)

        action, log_prob = self.policy.sample(batch.state)
        new_q = torch.minimum(*self.q(self.critics, batch.state, action, frozen=True))
        soft_value = new_q - temperature * log_prob
        actor_loss = -soft_value.mean()
        self.improve_policy(actor_loss, log_prob)
        return self.report(critic_loss, actor_loss, log_prob), soft_value.detach()
