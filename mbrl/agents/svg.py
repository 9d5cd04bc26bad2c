"""Stochastic value gradients: the return, differentiated through short model rollouts.

After SAC-SVG (Amos et al. 2021) and DHMBPO (github.com/4kubo/erl_lib).
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mbrl.agents.actor_critic import ActorCritic
from mbrl.data import ReplayBuffer, Transitions
from mbrl.dynamics import Ensemble
from mbrl.errors import InputError
from mbrl.nn import Runtime, StackedMLP
from mbrl.nn.averaging import move_towards

_RANGE_RATE = 0.002
_RECENT_STEPS, _MANY_FAILURES = 2000, 4


class Imagined(NamedTuple):
    """A batch of rollouts. All are (batch, ...), in the order of the start states."""

    action: Tensor
    log_prob: Tensor
    """Of the first action."""
    rewards: Tensor
    """The discounted sum of soft rewards, without the first action's entropy."""
    last_state: Tensor
    last_action: Tensor
    last_weight: Tensor
    """The discount of the last state's value, or zero if the rollout ended."""
    soft_reward: Tensor
    """Of the first step."""


def limit_rows(gradient: Tensor, times_mean: float) -> Tensor:
    """Shorten the longest rows of (batch, size): near an impact a few would outweigh all others."""
    lengths = gradient.norm(dim=-1, keepdim=True)
    limit = times_mean * lengths.mean()
    return gradient * torch.where(lengths > limit, limit / lengths, 1)


class SVG(ActorCritic):
    """The learner alone; `Imagination` decides where its rollouts start.

    The critics work in units of the range of values that recent rewards allow.
    """

    reward_range: Tensor
    count: Tensor
    current_caution: Tensor

    def __init__(
        self,
        state_size: int,
        action_size: int,
        runtime: Runtime,
        model: Ensemble,
        horizon: int = 9,
        average_rate: float = 0.002,
        gradient_limit: float | None = None,
        caution: float = 0.0,
        caution_growth: Sequence[int] = (14_000, 22_000),
        **settings: Any,
    ) -> None:
        """`settings` are those of `ActorCritic`.

        At each step, no rollout's gradient by the action exceeds `gradient_limit` times the mean.
        A step fails at a rate of up to `caution` times the model's doubt, which only local noise
        has. That grows from zero between the two real steps of `caution_growth`.
        """
        if caution and model.local_noise is None:
            raise InputError("learner.caution needs model.noise=local; or set learner.caution=0")
        super().__init__(state_size, action_size, runtime, average_rate=average_rate, **settings)
        self.model, self.horizon, self.gradient_limit = model, horizon, gradient_limit
        self.caution, self.caution_growth = caution, caution_growth
        for critics in (self.critics, self.target_critics):
            critics.weights[-1].detach().zero_()
            critics.biases[-1].detach().zero_()
        self.register_buffer("reward_range", torch.zeros(2, device=runtime.device))
        self.register_buffer("count", torch.zeros((), device=runtime.device))
        # Only then, so that checkpoints of runs without caution lack nothing.
        if caution:
            self.register_buffer("current_caution", torch.zeros((), device=runtime.device))

    def calibrate(self, buffer: ReplayBuffer) -> None:
        """Be cautious only while real episodes fail, or a policy that stands still stays so."""
        super().calibrate(buffer)
        if self.caution:
            recent = Transitions.unpack(buffer.since(buffer.added - _RECENT_STEPS), self.state_size)
            danger = (recent.terminated.sum() / _MANY_FAILURES).clamp(max=1)
            growth = np.interp(buffer.added, self.caution_growth, (0, 1))
            self.current_caution.copy_(self.caution * growth * danger)

    def q(self, critics: StackedMLP, states: Tensor, actions: Tensor, **options: bool) -> Tensor:
        low, high = self._value_range()
        return (high + low) / 2 + (high - low) / 2 * super().q(critics, states, actions, **options)

    def _value_range(self) -> tuple[Tensor, Tensor]:
        low, high = self.reward_range / (1 - self.discount)
        # An episode that ends is worth nothing from there on.
        ends = self.model.has_terminated
        low, high = (
            torch.where(ends, low.clamp(max=0), low),
            torch.where(ends, high.clamp(min=0), high),
        )
        return low, high.maximum(low + 1)

    def _failure_value(self) -> Tensor:
        """The lowest value; but where ending is the penalty, no less, or ending would pay."""
        low, high = self._value_range()
        return torch.where(self.model.has_terminated & (low + high > 0), 0, low)

    def imagine(self, states: Tensor) -> Imagined:
        """Roll the policy `horizon` steps from states (batch, state_size), differentiably."""
        temperature = self.log_temperature.detach().exp()
        first_action, first_log_prob = self._sample(states)
        action, weight = first_action, torch.ones_like(first_log_prob)
        rewards, failure_value = torch.zeros_like(weight), self._failure_value()
        # A shuffle around each step sends every rollout through another member.
        shuffles = torch.rand(self.horizon, len(states), device=states.device).argsort(1)
        for step, (shuffle, back) in enumerate(zip(shuffles, shuffles.argsort(1), strict=True)):
            outcome, doubt = self.model.doubted_step(states[shuffle], action[shuffle])
            states, reward = outcome.next_state[back], self.scaled(outcome.reward)[back]
            if step == 0:
                soft_reward = reward - temperature * first_log_prob
            rewards = rewards + weight * reward
            weight = self.discount * weight * ~outcome.terminated[back]
            if self.caution:
                trust = (-self.current_caution * doubt[back]).exp()
                rewards, weight = rewards + weight * (1 - trust) * failure_value, weight * trust
            action, log_prob = self._sample(states)
            rewards = rewards - weight * temperature * log_prob
        return Imagined(first_action, first_log_prob, rewards, states, action, weight, soft_reward)

    def _sample(self, states: Tensor) -> tuple[Tensor, Tensor]:
        action, log_prob = self.policy.sample(states)
        if self.gradient_limit and action.requires_grad:
            action.register_hook(partial(limit_rows, times_mean=self.gradient_limit))
        return action, log_prob

    def soft_return(self, rollout: Imagined) -> Tensor:
        """What the actor ascends: (batch,)."""
        last_q = self.q(self.critics, rollout.last_state, rollout.last_action, frozen=True).mean(0)
        entropy = -self.log_temperature.detach().exp() * rollout.log_prob
        return entropy + rollout.rewards + rollout.last_weight * last_q

    @cached_property
    def learn(self) -> Callable[[Tensor], tuple[dict[str, Tensor], Tensor]]:
        """One update from start states (batch, state_size). Returns metrics and their values."""
        return self.runtime.compile(self._update)

    def _update(self, states: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        rollout = self.imagine(states)
        self._track_rewards(rollout.soft_reward.detach())
        soft_value = self.soft_return(rollout)
        actor_loss = -soft_value.mean()
        self.improve_policy(actor_loss, rollout.log_prob)

        with torch.no_grad():
            low, high = self._value_range()
            last_q = self.q(self.target_critics, rollout.last_state, rollout.last_action)
            target = rollout.rewards + rollout.last_weight * torch.minimum(*last_q)
        error = self.q(self.critics, states, rollout.action.detach()) - target.clamp(low, high)
        critic_loss = (2 * error / (high - low)).square().mean()
        self.critic_optimizer.minimize(critic_loss)
        move_towards(self.target_critics, self.critics, self.target_rate)
        return self.report(critic_loss, actor_loss, rollout.log_prob), soft_value.detach()

    def _track_rewards(self, soft_reward: Tensor) -> None:
        """Follow the 1st and 99th percentiles."""
        self.count += 1
        ordered, tail = soft_reward.sort().values, len(soft_reward) // 100
        percentiles = torch.stack([ordered[tail], ordered[-1 - tail]])
        self.reward_range.lerp_(percentiles, (1 / self.count).clamp(min=_RANGE_RATE))
