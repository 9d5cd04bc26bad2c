"""SAC on short model rollouts: MBPO, VaGraM or the second-order algorithm, by loss and sampler."""

from collections.abc import Sequence

import numpy as np
import torch

from mbrl.agents.base import Metrics, ReplayAgent, timed
from mbrl.agents.sac import SAC
from mbrl.data import ReplayBuffer
from mbrl.dynamics import Fitter, Rollouts, Sampler
from mbrl.value import Value


class Dyna(ReplayAgent):
    """Every `refit_every` steps, refits the model and replaces all imagined transitions.

    The rollout length goes linearly from `rollout_length` to `final_rollout_length` between the two
    real steps of `rollout_growth`. Batches hold `real_share` of real data, which falls to that from
    1 over the first `ramp_steps` after the warm-up.
    """

    def __init__(
        self,
        learner: SAC,
        buffer: ReplayBuffer,
        fitter: Fitter,
        sampler: Sampler,
        value: Value,
        updates_per_step: int = 10,
        batch_size: int = 256,
        refit_every: int = 250,
        rollouts_per_step: int = 400,
        rollout_length: int = 1,
        final_rollout_length: int | None = None,
        rollout_growth: Sequence[int] = (20_000, 100_000),
        real_share: float = 0.05,
        ramp_steps: int = 0,
    ) -> None:
        super().__init__(buffer)
        self.learner, self.policy, self.value = learner, learner.final_policy, value
        self.fitter, self.model = fitter, fitter.model
        self.updates_per_step, self.batch_size = updates_per_step, batch_size
        self.refit_every, self.rollout_count = refit_every, rollouts_per_step * refit_every
        self.lengths = (rollout_length, final_rollout_length or rollout_length)
        self.rollout_growth = tuple(rollout_growth)
        self.real_share, self.ramp_steps = real_share, ramp_steps
        runtime = learner.runtime
        self.rollouts = Rollouts(self.model, learner.sample_action, sampler, value, runtime)
        capacity = self.rollout_count * max(self.lengths)
        self.imagined = ReplayBuffer(
            learner.state_size, learner.action_size, capacity, runtime.device
        )

    def act(self, observation: np.ndarray, *, explore: bool, first: bool = False) -> np.ndarray:
        return self.learner.act(observation, explore)

    def rollout_length(self) -> int:
        return int(np.interp(self.buffer.added, self.rollout_growth, self.lengths))

    def update(self) -> Metrics:
        metrics: Metrics = {}
        if self.updates % self.refit_every == 0:
            with timed(metrics, "fit"):
                self.learner.calibrate(self.buffer)
                metrics |= self.fitter.refit(self.buffer)
            with timed(metrics, "rollout"):
                self.imagined.clear()
                metrics |= self.rollouts.branch(
                    self.buffer, self.imagined, self.rollout_count, self.rollout_length()
                )
        self.updates += 1
        with timed(metrics, "learn"):
            # Each update empties the caches, which makes every line in this loop slow.
            batches, learn, learn_value = self._batches(), self.learner.learn, self.value.learn
            for rows, states in zip(batches, batches[..., : self.learner.state_size], strict=True):
                losses, soft_values = learn(rows)
                metrics |= losses | learn_value(states, soft_values)
        return metrics

    def _batches(self) -> torch.Tensor:
        """One real step's batches: (updates_per_step, batch_size, width)."""
        ramp = min(1, self.updates / max(1, self.ramp_steps))
        imagined = round(self.batch_size * (1 - self.real_share) * ramp)
        if not imagined or not len(self.imagined):
            return self.buffer.sample(self.updates_per_step, self.batch_size)
        real = self.buffer.sample(self.updates_per_step, self.batch_size - imagined)
        return torch.cat([real, self.imagined.sample(self.updates_per_step, imagined)], 1)
