"""PETS (Chua et al. 2018): planning through the ensemble at every step, with no policy."""

import numpy as np
import torch
from torch import Tensor

from mbrl.agents.base import Metrics, ReplayAgent, timed
from mbrl.agents.planners import Planner
from mbrl.agents.trajectories import TrajectorySampler
from mbrl.data import ReplayBuffer
from mbrl.dynamics import Fitter
from mbrl.nn import Runtime


class PETS(ReplayAgent):
    """Plans `horizon` steps ahead, starting from its last plans, and refits every `refit_every`."""

    def __init__(
        self,
        buffer: ReplayBuffer,
        fitter: Fitter,
        planner: Planner,
        runtime: Runtime,
        horizon: int = 20,
        particles: int = 5,
        refit_every: int = 50,
    ) -> None:
        super().__init__(buffer)
        self.fitter, self.model, self.planner = fitter, fitter.model, planner
        self.refit_every = refit_every
        self.sampler = TrajectorySampler(self.model, runtime, particles)
        self.resting = torch.zeros(1, horizon, self.model.action_size, device=runtime.device)
        # By `explore`, since an evaluation interrupts a training episode.
        self.starts = {True: self.resting, False: self.resting}

    @torch.no_grad()
    def act(self, observation: np.ndarray, *, explore: bool, first: bool = False) -> np.ndarray:
        if not self.updates:
            # Nothing has been fitted, so there is nothing to plan through.
            return 2 * torch.rand(self.model.action_size).numpy() - 1
        state = torch.as_tensor(observation, dtype=torch.float64, device=self.resting.device)
        start = self.resting if first else self.starts[explore]
        action, plans = self.planner(self.sampler.scorer(state), start)
        self.starts[explore] = torch.cat([plans[:, 1:], plans[:, -1:]], 1)
        return action.cpu().numpy()

    def update(self) -> Metrics:
        metrics: Metrics = {}
        if self.updates % self.refit_every == 0:
            with timed(metrics, "fit"):
                metrics |= self.fitter.refit(self.buffer)
        self.updates += 1
        return metrics

    def get_extra_state(self) -> tuple[int, Tensor]:  # type: ignore[override]
        return self.updates, self.starts[True]

    def set_extra_state(self, state: tuple[int, Tensor]) -> None:  # type: ignore[override]
        self.updates, self.starts[True] = state[0], state[1].to(self.resting.device)
