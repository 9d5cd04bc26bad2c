"""A small task that goes wrong on request."""

import os
import random
import signal
import time
from pathlib import Path

import gymnasium as gym
import numpy as np


class Drift(gym.Env):
    """A noisy point. While the file in $DRIFT_FAULT exists, it says what happens on step 25.

    So a test can remove the fault and go on with the same config. `healthy` tasks ignore it.
    """

    def __init__(self, actions="box", healthy=False, repeatable=True):
        self.action_space = {
            "box": gym.spaces.Box(-2, 5, (2,)),
            "discrete": gym.spaces.Discrete(3),
            "unbounded": gym.spaces.Box(-np.inf, np.inf, (2,)),
        }[actions]
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.healthy, self.repeatable, self.steps = healthy, repeatable, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.normal(size=2)
        if not self.repeatable:
            self.x += random.SystemRandom().random()
        return self.x, {}

    def step(self, action):
        self.steps += 1
        # Both streams, as simulators do.
        self.x = 0.9 * self.x + 0.1 * action + 0.1 * self.np_random.normal() * np.random.rand()
        fault = Path(os.environ.get("DRIFT_FAULT", "none"))
        if self.steps == 25 and not self.healthy and fault.exists():
            self._go_wrong(fault)
        return self.x, -float(np.abs(self.x).sum()), False, False, {}

    def _go_wrong(self, fault):
        match fault.read_text():
            case "nan":
                self.x = self.x * np.nan
            case "bug":
                raise ZeroDivisionError("a bug in the task")
            case "wait":
                fault.with_name(f"waiting-{os.getpid()}").touch()
                deadline = time.monotonic() + 100
                while fault.exists() and time.monotonic() < deadline:
                    time.sleep(0.01)
            case "broken by ctrl-c":
                signal.raise_signal(signal.SIGINT)
                raise BrokenPipeError("the simulator has gone")
            case name:
                signal.raise_signal(signal.Signals[name])


gym.register("Drift-v0", Drift, max_episode_steps=7)
