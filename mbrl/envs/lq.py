"""Stochastic LQ as Gymnasium tasks: `mbrl.envs.lq:LQ2-v0`, `LQ3-v0` and `StochasticLQ-v0`."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from mbrl.envs.lq_problem import LQProblem, StochasticLQ
from mbrl.errors import InputError


class LQEnv(gym.Env):
    """The reward is −zᵀNz; the entropy is the agent's to add. `problem` may be a YAML file.

    Starts are uniform within ±`start_range`. Agents need bounded actions, so the known solution
    holds where its actions stay within ±`action_limit`.
    """

    def __init__(
        self, problem: LQProblem | str | Path, start_range: float = 1.0, action_limit: float = 4.0
    ) -> None:
        if not (start_range > 0 and action_limit > 0):
            raise InputError("start_range and action_limit must be above 0")
        self.problem = problem if isinstance(problem, LQProblem) else StochasticLQ.load(problem)
        self.start_range = start_range
        states, actions = (self.problem.state_size,), (self.problem.action_size,)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, states, np.float64)
        self.action_space = gym.spaces.Box(-action_limit, action_limit, actions, np.float64)
        self.state = np.zeros(states)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.start_range * self.np_random.uniform(-1, 1, len(self.state))
        return self.state.copy(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        (dynamics,), (cost,) = self.problem.sample(self.np_random, 1)
        joint = np.concatenate([self.state, action])
        self.state = dynamics @ joint
        return self.state.copy(), -float(joint @ cost @ joint), False, False, {}


def make_example(name: str, **options: float) -> LQEnv:
    return LQEnv(StochasticLQ.example(name), **options)


# Episodes are short: a good policy is near the origin within them, and a bad one far from it.
_STEPS = 5
gym.register("StochasticLQ-v0", f"{__name__}:LQEnv", max_episode_steps=_STEPS)
for _name in ("lq2", "lq3"):
    gym.register(
        f"{_name.upper()}-v0",
        f"{__name__}:make_example",
        max_episode_steps=_STEPS,
        kwargs={"name": _name},
    )
