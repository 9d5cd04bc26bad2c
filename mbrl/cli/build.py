"""From a resolved training config to a task and an agent."""

import pkgutil
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import torch

from mbrl.agents import Agent
from mbrl.cli.command import Config
from mbrl.cli.signatures import signature
from mbrl.data import ReplayBuffer
from mbrl.dynamics import Ensemble, Fitter
from mbrl.envs.set_points import SetPoints
from mbrl.envs.spaces import checked_action_space
from mbrl.envs.task import Task
from mbrl.envs.wrappers import Distractors, History
from mbrl.errors import InputError
from mbrl.nn import Runtime

# Keys of a config node that describe it, and are not arguments.
_LABELS = ("_target_", "_partial_", "_optional_", "name")


def locate(path: str) -> Any:
    """The object named `package.module.name` or `package.module:name`."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {path}: {error}") from error


def bind(node: Config, target: Callable[..., Any] | None = None) -> partial[Any]:
    """The node's `_target_`, with its other keys as arguments."""
    target = target or locate(node["_target_"])
    arguments = {key: value for key, value in node.items() if key not in _LABELS}
    try:
        signature(target).bind_partial(**arguments)
    except TypeError as error:
        raise InputError(f"{target.__name__} {error}") from error
    return partial(target, **arguments)


def build_task(env: Config, **options: Any) -> Task:
    """`options` go to `gymnasium.make`, as `render_mode` does."""
    try:
        made = gym.make(
            str(env["id"]),
            max_episode_steps=env["max_episode_steps"],
            disable_env_checker=True,
            **env["kwargs"] | options,
        )
    except (gym.error.Error, ImportError, TypeError) as error:
        raise InputError(f"cannot make the task {env['id']}: {error}") from error
    checked_action_space(made)
    set_points = _set_points(env, made)
    if env.get("distractors"):
        made = Distractors(made, env["distractors"])
    if env.get("history"):
        made = History(made, env["history"])
    return Task(made, set_points)


def _set_points(env: Config, made: gym.Env) -> SetPoints | None:
    controlled, set_point = env.get("controlled"), env.get("set_point")
    if controlled is None and set_point is None:
        return None
    if controlled is None or set_point is None:
        raise InputError("env.controlled and env.set_point go together: give both or neither")
    return SetPoints(
        made, controlled, set_point, env.get("tolerance"), bool(env.get("incremental"))
    )


class Parts:
    """Builds what a constructor asks for by the names of its parameters, each part once.

    So a new agent, from any package, needs a config and no code here.
    """

    def __init__(self, config: Config, task: Task) -> None:
        self.config, self.task = config, task
        self.state_size, self.action_size = task.state_size, task.action_size
        self.seed, self.steps = config["seed"], config["steps"]
        self.warmup_steps = config["warmup_steps"]
        self.updates_per_step = config["updates_per_step"]
        self.set_points, self.action_range = task.set_points, task.high - task.low

    def make(self, node: Config, target: Callable[..., Any] | None = None) -> Any:
        target = target or locate(node["_target_"])
        taken = signature(target).parameters.keys()
        # A preset for all algorithms lists under `_optional_` the keys that only some take.
        unused = set(node.get("_optional_", ())) - taken
        constructor = bind({key: node[key] for key in node if key not in unused}, target)
        names = sorted((taken - node.keys()) & {*vars(self), *vars(Parts)})
        return constructor(**{name: getattr(self, name) for name in names})

    def _node(self, key: str) -> Config:
        if not self.config.get(key):
            raise InputError(f"algorithm={self.config['algorithm']['name']} needs a {key}")
        return self.config[key]

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.config["device"], self.config["precision"], self.config["compile"])

    @cached_property
    def buffer(self) -> ReplayBuffer:
        capacity = min(self.steps, self.config["buffer_size"])
        return ReplayBuffer(self.state_size, self.action_size, capacity, self.runtime.device)

    @cached_property
    def learner(self) -> Any:
        return self.make(self._node("learner"))

    @cached_property
    def value(self) -> Any:
        node = self.config.get("value") or {}
        return self.make(node) if "_target_" in node else None

    @cached_property
    def sampler(self) -> Any:
        return bind(self._node("sampler"))

    @cached_property
    def planner(self) -> Any:
        return self.make(self._node("planner"))

    @cached_property
    def loss(self) -> Any:
        return bind(self._node("model_loss"))

    @cached_property
    def termination_rule(self) -> Any:
        return self._rule("termination_rule")

    @cached_property
    def reward_rule(self) -> Any:
        return self._rule("reward_rule")

    def _rule(self, key: str) -> Any:
        """A function's path, or a node that also gives it arguments."""
        rule = self.config["env"][key]
        return rule and bind(rule if isinstance(rule, dict) else {"_target_": rule})

    @cached_property
    def model(self) -> Ensemble:
        return self.make(self._node("model"), Ensemble)

    @cached_property
    def fitter(self) -> Fitter:
        return self.make(self._node("fitter"), Fitter)


def build_agent(config: Config, task: Task) -> Agent:
    torch.manual_seed(config["seed"])
    parts = Parts(config, task)
    agent = parts.make(config["algorithm"])
    for key, part in (("model_loss", "loss"), ("sampler", "sampler"), ("planner", "planner")):
        if config.get(key) and part not in vars(parts):
            raise InputError(f"algorithm={config['algorithm']['name']} has no use for a {key}")
    return agent
