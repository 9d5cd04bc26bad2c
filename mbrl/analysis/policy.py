"""A trained policy on its own, with no simulator and no learner."""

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
from mbrl.training.run_folder import TASK, read_config

POLICY = "policy.pt"


def load_policy(run_dir: str | Path, observation_space: gym.Space | None = None) -> "TrainedPolicy":
    """The run's latest policy, as a function from observations to actions in the task's units.

    Give the task's `observation_space` where the run could not store it: for unusual spaces, and
    for a Dict or Tuple under `env.history`.
    """
    folder = Path(run_dir).expanduser()
    policy, task = read_policy(folder), checkpoints.load(folder / TASK)
    history = read_config(folder).get("env", {}).get("history") or 0
    if observation_space is None and not history:
        observation_space = _rebuild(task["observation_space"])
    # In float32 a steep net's result depends on the order of its sums, and so on the batch.
    return TrainedPolicy(ScaledPolicy(policy.double(), task), history, observation_space)


def read_policy(folder: Path) -> Policy:
    config = read_config(folder)
    if not (folder / POLICY).exists():
        if "algorithm" not in config or config.get("learner"):
            raise InputError(f"{folder} has no {POLICY}: mbrl-train writes one at each checkpoint")
        why = "is a planner, which searches its model at every step"
        raise InputError(
            f"{folder} has no policy net: algorithm={config['algorithm']['name']} "
            f"{why if config.get('planner') else 'acts without one'}. mbrl-eval can run it."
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


class ScaledPolicy(nn.Module):
    """Flat observations (batch, state_size) -> actions (batch, *shape) as the task takes them."""

    low: Tensor
    high: Tensor

    def __init__(self, policy: Policy, task: dict[str, Any]) -> None:
        super().__init__()
        self.policy = policy
        self.state_size = len(policy.normalizer.mean)
        self.shape, self.dtype = task["action_shape"], getattr(torch, task["action_dtype"])
        self.register_buffer("low", task["low"])
        self.register_buffer("high", task["high"])

    def forward(self, observation: Tensor) -> Tensor:
        action = self.policy(observation.double()).double()
        scaled = self.low + 0.5 * (action + 1) * (self.high - self.low)
        return scaled.maximum(self.low).minimum(self.high).to(self.dtype).view(-1, *self.shape)


class TrainedPolicy:
    """Call it with one observation, as the task gives it, or with an array of several.

    A policy trained with `env.history` remembers: call it once a step, and `reset` it between
    episodes.
    """

    def __init__(self, net: ScaledPolicy, history: int, space: gym.Space | None) -> None:
        self.net, self.history = net, history
        self.observation_size = (net.state_size - history * len(net.low)) // (history + 1)
        self._flatten = Flattener(space or _box([self.observation_size]))
        if self._flatten.size != self.observation_size:
            raise InputError(
                f"the policy takes {self.observation_size} numbers, which {space} does not have"
            )
        self._window = HistoryWindow(history, net.low.numpy(), net.high.numpy())
        self._last_action: np.ndarray | None = None

    def reset(self) -> None:
        """Forget the past: the next observation is the first of an episode."""
        self._last_action = None

    def __call__(self, observation: Any, last_action: ArrayLike | None = None) -> np.ndarray:
        """`last_action` is what the plant really got at the previous step, if not this policy's."""
        flat = self._checked(observation)
        if self.history:
            flat = self._remember(flat, last_action)
        with torch.inference_mode():
            actions = self.net(torch.from_numpy(np.atleast_2d(flat))).numpy()
        if flat.ndim > 1:
            return actions
        self._last_action = actions[0].copy()
        return actions[0, ...]

    def _remember(self, flat: np.ndarray, last_action: ArrayLike | None) -> np.ndarray:
        if flat.ndim > 1:
            raise InputError("a policy with a history follows one episode, so it takes no batch")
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


def _rebuild(description: dict[str, Any]) -> gym.Space | None:
    """None if the space, or a part of it, is of a kind that task.pt does not describe."""
    kind, parts = description["type"], description.get("spaces", [])
    if kind == "Box":
        return _box(description["shape"])
    if kind == "Discrete":
        return gym.spaces.Discrete(description["n"], start=description["start"])
    spaces: list[Any] = [_rebuild(part) for part in (parts.values() if kind == "Dict" else parts)]
    if not spaces or any(space is None for space in spaces):
        return None
    # Given as pairs, the keys keep their order.
    is_dict = kind == "Dict"
    return (
        gym.spaces.Dict([*zip(parts, spaces, strict=True)]) if is_dict else gym.spaces.Tuple(spaces)
    )


def _box(shape: list[int]) -> gym.spaces.Box:
    return gym.spaces.Box(-np.inf, np.inf, tuple(shape), np.float64)
