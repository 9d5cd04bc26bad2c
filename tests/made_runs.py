"""Run folders for the tests of results: written by hand, or trained for a moment."""

import functools
import json
import sys
import tempfile
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import yaml
from composed import config_of

from mbrl.cli.train import train

_TRAINED = tempfile.TemporaryDirectory(prefix="mbrl-tests-")


def write_run(path, returns, finished=True, every=100, rows=None, **config):
    """Evaluations at `every`, 2 * `every`, ..., one second a step. `rows` adds to each row."""
    defaults = {"env": {"name": "hopper", "id": "Hopper-v5"}, "algorithm": {"name": "sac"}}
    config = defaults | {"seed": 0, "steps": every * len(returns), "run_dir": str(path)} | config
    metrics = [
        {"env_step": every * place, "wall_time": 1.0 * every * place}
        | ({} if value is None else {"eval/return": value})
        | (rows or {})
        for place, value in enumerate(returns, 1)
    ]
    path.mkdir(parents=True)
    (path / "run.json").write_text('{"format": 1}')
    kept = {key: value for key, value in config.items() if value is not None}
    (path / "config.yaml").write_text(yaml.safe_dump(kept))
    (path / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in metrics))
    if finished:
        (path / "summary.json").write_text(json.dumps(metrics[-1]))
    return path


def write_group(root, name, finals, env="hopper", **config):
    """A run for each seed, rising in a line from 0 to its final return over five evaluations."""
    for seed, final in enumerate(finals):
        write_run(
            root / f"{env}-{len(list(root.glob('*')))}",
            np.linspace(0, final, 5).tolist(),
            env={"name": env, "id": env},
            algorithm={"name": name},
            seed=seed,
            **config,
        )


@functools.cache
def trained(overrides):
    """Shared by a process's tests, so copy it before changing it."""
    path = Path(tempfile.mkdtemp(dir=_TRAINED.name))
    brief = "steps=150 warmup_steps=100 eval_episodes=2 compile=false precision=fp32"
    train(config_of(f"{brief} {overrides} run_dir={path}"))
    return path


def command(module, *arguments):
    """Run a command's `main` in this process."""
    with mock.patch.object(sys, "argv", ["mbrl", *map(str, arguments)]):
        module.main()


class Mixed(gym.Env):
    """Observations of several kinds in an unsorted order, a matrix of actions, and a picture."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        level = gym.spaces.Box(-np.inf, np.inf, (2, 1), np.float64)
        modes = gym.spaces.Tuple([gym.spaces.Discrete(3, start=1), gym.spaces.Box(0, 1, ())])
        self.observation_space = gym.spaces.Dict([("z", level), ("a", modes)])
        low, high = np.float32([[0, 1000], [-5, 2]]), np.float32([[1, 1001], [-1, 2.5]])
        self.action_space = gym.spaces.Box(low, high)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        print("a simulator that talks")
        self.steps, self.level = 0, self.np_random.normal(size=(2, 1))
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        self.level = 0.9 * self.level + 0.1 * action[:, :1]
        return self._observe(), float(self.level.sum()), False, False, {}

    def render(self):
        return np.full((32, 48, 3), 20 * self.steps, np.uint8)

    def _observe(self):
        return {"a": (1 + self.steps % 3, np.float32(self.steps / 16)), "z": self.level}


gym.register("Mixed-v0", Mixed, max_episode_steps=10)
_SAC = "algorithm=sac learner.hidden=[16,16] algorithm.batch_size=32"
MIXED = f"{_SAC} env=gym env.id=made_runs:Mixed-v0"
LARGE = f"{_SAC} env=gym env.id=awkward_tasks:LargeReach-v0"
MODEL_BASED = "algorithm=second_order env=inverted_pendulum experiment=debug"
HISTORY = f"{_SAC} env=inverted_pendulum env.history=3"
_PLANT = "experiment=debug env=moisture env.history=0 env.max_episode_steps=30"
PLANNER = f"algorithm=pets {_PLANT} steps=102"
PID = f"algorithm=pid {_PLANT} warmup_steps=0"
SVG = f"algorithm=svg {_PLANT} steps=104 learner.horizon=2 algorithm.first_updates=2"
PROVEN = (
    "algorithm=cautious_svg env=hopper experiment=debug steps=200 learner.horizon=2 "
    "algorithm.first_updates=2"
)
