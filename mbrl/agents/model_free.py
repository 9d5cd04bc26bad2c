"""SAC on real data."""

import numpy as np

from mbrl.agents.base import Metrics, ReplayAgent, timed
from mbrl.agents.sac import SAC
from mbrl.data import ReplayBuffer

_CALIBRATE_EVERY = 250


class ModelFree(ReplayAgent):
    def __init__(
        self, learner: SAC, buffer: ReplayBuffer, updates_per_step: int = 1, batch_size: int = 256
    ) -> None:
        super().__init__(buffer)
        self.learner, self.policy = learner, learner.final_policy
        self.updates_per_step, self.batch_size = updates_per_step, batch_size

    def act(self, observation: np.ndarray, *, explore: bool, first: bool = False) -> np.ndarray:
        return self.learner.act(observation, explore)

    def update(self) -> Metrics:
        metrics: Metrics = {}
        with timed(metrics, "learn"):
            if self.updates % _CALIBRATE_EVERY == 0:
                self.learner.calibrate(self.buffer)
            self.updates += 1
            for rows in self.buffer.sample(self.updates_per_step, self.batch_size):
                metrics |= self.learner.learn(rows)[0]
        return metrics
