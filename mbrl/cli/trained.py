"""A run's trained agent, rebuilt from its config and its checkpoint."""

from pathlib import Path

import gymnasium as gym
import torch

from mbrl.agents import Agent
from mbrl.analysis import policy
from mbrl.cli.added_keys import with_added_keys
from mbrl.cli.build import build_agent, build_task
from mbrl.cli.command import Config
from mbrl.envs.task import Task
from mbrl.errors import InputError
from mbrl.training import checkpoints
from mbrl.training.run_folder import read_config


def load_policy(
    run_dir: str | Path, observation_space: gym.Space | None = None
) -> policy.TrainedPolicy:
    """The run's latest controller, as a function from observations to actions in the task's units.

    A policy net needs no simulator. A planner or a PID is rebuilt around its task, which must be
    installed. Give the task's `observation_space` where the run could not store it: for unusual
    spaces, and for a Dict or Tuple under `env.history`.
    """
    folder = Path(run_dir).expanduser()
    trained = read_config(folder)
    if policy.learns_policy(trained) or (folder / policy.POLICY).exists():
        return policy.load_policy(folder, observation_space)
    trained = with_added_keys(trained)
    task = build_task(trained["env"])
    # Building an agent seeds torch, whose random numbers are the caller's.
    with task.env, torch.random.fork_rng(devices=[]):
        agent = load_agent(folder, trained, task)
    return policy.TrainedPolicy(folder, policy.Stepwise(agent, task.state_size), observation_space)


def load_agent(
    folder: Path, trained: Config, task: Task, device: str = "cpu", compile: bool = False
) -> Agent:
    if (checkpoint := checkpoints.load_checkpoint(folder)) is None:
        raise InputError(f"{folder} has no {checkpoints.LATEST}")
    # A buffer is sized by the steps, and one that began with logged data holds more than those.
    steps = max(trained["steps"], len(policy.stored_transitions(checkpoint)))
    agent = build_agent(trained | {"steps": steps, "device": device, "compile": compile}, task)
    checkpoints.restore_agent(agent, checkpoint["agent"], folder)
    return agent
