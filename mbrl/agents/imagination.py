"""The agent around `SVG`: when the model is refitted, and where rollouts start."""

import numpy as np

from mbrl.agents.base import Metrics, ReplayAgent, timed
from mbrl.agents.proven import Proven
from mbrl.agents.svg import SVG
from mbrl.data import Experience, ReplayBuffer
from mbrl.dynamics import Fitter, Rollouts, Sampler
from mbrl.errors import InputError
from mbrl.value import Value


class Imagination(ReplayAgent):
    """Updates start from states that the current policy visits in the current model.

    Every `start_every` updates, `start_count` rollouts of `start_length` steps off real states add
    to the newest `start_capacity` such states. A refit drops them, resets the optimisers and lets
    the critics catch up alone for `critic_updates`. The first is followed by `first_updates` more.
    With a `proof_memory`, the policy that is evaluated and shipped is `Proven`'s.
    """

    def __init__(
        self,
        learner: SVG,
        buffer: ReplayBuffer,
        fitter: Fitter,
        sampler: Sampler,
        value: Value,
        updates_per_step: int = 1,
        batch_size: int = 256,
        refit_every: int = 1000,
        first_updates: int = 5000,
        critic_updates: int = 250,
        start_every: int = 80,
        start_count: int = 1024,
        start_length: int = 20,
        start_capacity: int = 51_200,
        proof_memory: int | None = None,
    ) -> None:
        super().__init__(buffer)
        self.learner, self.value = learner, value
        self.proven = Proven(learner.final_policy, proof_memory) if proof_memory else None
        self.policy = self.proven.policy if self.proven else learner.final_policy
        self.fitter, self.model = fitter, fitter.model
        if batch_size % len(self.model.elites):
            raise InputError(
                f"batch_size ({batch_size}) must be a multiple of the model's elites "
                f"({len(self.model.elites)})"
            )
        self.updates_per_step, self.batch_size = updates_per_step, batch_size
        self.refit_every = refit_every
        self.first_updates, self.critic_updates = first_updates, critic_updates
        self.start_every, self.start_count, self.start_length = (
            start_every,
            start_count,
            start_length,
        )
        runtime = learner.runtime
        self.rollouts = Rollouts(self.model, learner.sample_action, sampler, value, runtime)
        self.starts = ReplayBuffer(
            learner.state_size, learner.action_size, start_capacity, runtime.device
        )

    def act(self, observation: np.ndarray, *, explore: bool, first: bool = False) -> np.ndarray:
        action = self.proven.act(observation, explore) if self.proven else None
        return self.learner.act(observation, explore) if action is None else action

    def observe(self, experience: Experience) -> None:
        super().observe(experience)
        if self.proven:
            self.proven.observe(experience)

    def update(self) -> Metrics:
        metrics: Metrics = {}
        if self.updates % self.refit_every == 0:
            with timed(metrics, "fit"):
                self.learner.calibrate(self.buffer)
                metrics |= self.fitter.refit(self.buffer)
            self.starts.clear()
            self._catch_up(metrics)
        self._learn(self.updates_per_step + (0 if self.updates else self.first_updates), metrics)
        self.updates += 1
        if self.proven:
            self.proven.follow()
        return metrics

    def _catch_up(self, metrics: Metrics) -> None:
        self.learner.critic_optimizer.reset()
        self.learner.actor_optimizer.reset()
        # A rate of zero holds the actor still without compiling a second update.
        rate = self.learner.actor_optimizer.learning_rate
        usual = float(rate)
        rate.zero_()
        self._learn(self.critic_updates, metrics)
        rate.fill_(usual)

    def _learn(self, updates: int, metrics: Metrics) -> None:
        for _ in range(updates):
            if not len(self.starts) or self.value.updates % self.start_every == 0:
                with timed(metrics, "rollout"):
                    metrics |= self.rollouts.branch(
                        self.buffer, self.starts, self.start_count, self.start_length
                    )
            with timed(metrics, "learn"):
                states = self.starts.sample(self.batch_size)[:, : self.learner.state_size]
                losses, soft_values = self.learner.learn(states)
                metrics |= losses | self.value.learn(states, soft_values)
