"""A trained controller on its own, from raw observations to actions in the task's units."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from mbrl.agents import Agent, Policy
from mbrl.envs.history import HistoryWindow
from mbrl.envs.spaces import Flattener
from mbrl.errors import InputError
from mbrl.training import checkpoints
from mbrl.training.run_folder import SUMMARY, TASK, read_config
from mbrl.training.task_file import rebuild, unbounded_box

POLICY = "policy.pt"


def load_policy(run_dir: str | Path, observation_space: gym.Space | None = None) -> TrainedPolicy:
    """The run's latest policy net, which needs no simulator and no checkpoint."""
    folder = Path(run_dir).expanduser()
    # In float32 a steep net's result depends on the order of its sums, and so on the batch.
    return TrainedPolicy(folder, read_policy(folder).double(), observation_space)


def learns_policy(config: dict[str, Any]) -> bool:
    """False for a planner or a PID, whose config names no learner."""
    return "algorithm" not in config or "_target_" in (config.get("learner") or {})


def read_policy(folder: Path) -> Policy:
    config = read_config(folder)
    if not (folder / POLICY).exists():
        if learns_policy(config):
            raise InputError(f"{folder} has no {POLICY}: mbrl-train writes one at each checkpoint")
        why = "is a planner, which searches its model at every step"
        raise InputError(
            f"{folder} has no policy net: algorithm={config['algorithm']['name']} "
            f"{why if config.get('planner') else 'acts without one'}. "
            "mbrl-eval and mbrl.load_policy can run it."
            + (f" Its gains are in {SUMMARY}." if config["algorithm"]["name"] == "pid" else "")
        )
    saved = checkpoints.load(folder / POLICY)
    # The weights that are about to be replaced must not use up the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        try:
            policy = Policy(**saved["arguments"])
            policy.load_state_dict(saved["state"])
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{folder / POLICY} is damaged: it holds no policy") from error
    return policy.requires_grad_(False).eval()


def stored_transitions(checkpoint: dict[str, Any] | None) -> Tensor:
    """The packed rows of the agent's buffer: none if it has no buffer."""
    buffer = checkpoint and checkpoint["agent"].get("buffer._extra_state")
    return buffer["rows"] if buffer else torch.empty(0)


class Stepwise(nn.Module):
    """An agent with a memory in a policy net's place: (1, state_size) -> (1, action_size)."""

    def __init__(self, agent: Agent, state_size: int) -> None:
        super().__init__()
        self.agent, self.first = agent, True
        self.arguments: dict[str, Any] = {"state_size": state_size}

    def forward(self, states: Tensor) -> Tensor:
        action = self.agent.act(states[0].numpy(), explore=False, first=self.first)
        self.first = False
        return torch.from_numpy(action[None])


class ScaledPolicy(nn.Module):
    """Flat observations (batch, state_size) -> actions (batch, *shape) as the task takes them."""

    low: Tensor
    high: Tensor

    def __init__(self, policy: Policy | Stepwise, task: dict[str, Any]) -> None:
        super().__init__()
        self.policy: Any = policy
        arguments: dict[str, Any] = policy.arguments
        self.state_size: int = arguments["state_size"]
        self.shape, self.dtype = task["action_shape"], getattr(torch, task["action_dtype"])
        self.register_buffer("low", task["low"])
        self.register_buffer("high", task["high"])

    def forward(self, observation: Tensor) -> Tensor:
        action = self.policy(observation.double()).double()
        scaled = self.low + 0.5 * (action + 1) * (self.high - self.low)
        return scaled.maximum(self.low).minimum(self.high).to(self.dtype).view(-1, *self.shape)


class TrainedPolicy:
    """Call it with one observation, as the task gives it, or with an array of several.

    A planner, a PID and a policy trained with `env.history` remember: call them once a step, and
    `reset` them between episodes.
    """

    def __init__(self, folder: Path, policy: Policy | Stepwise, space: gym.Space | None) -> None:
        task = checkpoints.load(folder / TASK)
        self.net = net = ScaledPolicy(policy, task)
        self.history = history = read_config(folder).get("env", {}).get("history") or 0
        if space is None and not history:
            space = rebuild(task["observation_space"])
        self.observation_size = (net.state_size - history * len(net.low)) // (history + 1)
        self._flatten = Flattener(space or unbounded_box([self.observation_size]))
        if self._flatten.size != self.observation_size:
            raise InputError(
                f"the policy takes {self.observation_size} numbers, which {space} does not have"
            )
        self._window = HistoryWindow(history, net.low.numpy(), net.high.numpy())
        self._last_action: np.ndarray | None = None

    def reset(self) -> None:
        """Forget the past: the next observation is the first of an episode."""
        self._last_action = None
        if isinstance(self.net.policy, Stepwise):
            self.net.policy.first = True

    def __call__(self, observation: Any, last_action: ArrayLike | None = None) -> np.ndarray:
        """`last_action` is what the plant really got at the previous step, if not this policy's."""
        flat = self._checked(observation)
        if flat.ndim > 1 and (self.history or isinstance(self.net.policy, Stepwise)):
            raise InputError("a policy with a memory follows one episode, so it takes no batch")
        if self.history:
            flat = self._remember(flat, last_action)
        with torch.inference_mode():
            actions = self.net(torch.from_numpy(np.atleast_2d(flat))).numpy()
        if flat.ndim > 1:
            return actions
        self._last_action = actions[0].copy()
        return actions[0, ...]

    def _remember(self, flat: np.ndarray, last_action: ArrayLike | None) -> np.ndarray:
        if self._last_action is None:
            return self._window.reset(flat)
        applied = np.asarray(self._last_action if last_action is None else last_action, float)
        if applied.size != self._last_action.size or not np.isfinite(applied).all():
            raise InputError(f"last_action must be {self._last_action.size} finite numbers")
        return self._window.push(applied, flat)

    def _checked(self, observation: Any) -> np.ndarray:
        """-> (size,), or (batch, size) for a batch."""
        space, size = self._flatten.space, self.observation_size
        try:
            if isinstance(space, gym.spaces.Box) or (
                isinstance(observation, np.ndarray) and observation.ndim
            ):
                flat = np.array(observation, dtype=float)
            else:
                flat = self._flatten(observation)
        except (ValueError, LookupError, TypeError, AssertionError) as error:
            raise InputError(
                f"the observation does not fit {space}: {error!r}. If that is not the task's "
                "space, pass load_policy its observation_space."
            ) from error
        shapes = (space.shape, (size,))
        if flat.ndim and flat.shape not in shapes and flat.shape[1:] in shapes:
            flat = flat.reshape(len(flat), size)
        elif flat.size == size:
            flat = flat.ravel()
        else:
            raise InputError(f"the policy takes {size} numbers an observation, not {flat.shape}")
        if not np.isfinite(flat).all():
            where = np.unique(np.nonzero(~np.isfinite(flat))[-1]).tolist()
            raise InputError(f"the observation has a NaN or an infinity at index {where}")
        return flat


class PolicyAgent(Agent):
    """A policy that can be evaluated like the agent it came from."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy

    def act(self, observation: np.ndarray, *, explore: bool, first: bool = False) -> np.ndarray:
        return self.policy(torch.from_numpy(observation[None])).numpy()[0]
