"""task.pt: what using a trained policy needs to know of its task, without making that task."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from mbrl.envs.task import Task
from mbrl.training import checkpoints
from mbrl.training.run_folder import TASK


def save_task(folder: Path, task: Task) -> None:
    observations = task.env.observation_space
    content = {
        "low": torch.tensor(task.low),
        "high": torch.tensor(task.high),
        "action_shape": list(task.action_space.shape),
        "action_dtype": str(task.action_space.dtype),
        "observation_dtype": str(spaces.flatten_space(observations).dtype),
        "observation_space": describe(observations),
    }
    checkpoints.save(folder / TASK, content)


def describe(space: spaces.Space[Any]) -> dict[str, Any]:
    """A space as plain data, its parts in the order in which Gymnasium flattens them."""
    match space:
        case spaces.Box():
            return {"type": "Box", "shape": list(space.shape)}
        case spaces.Dict():
            return {"type": "Dict", "spaces": {key: describe(part) for key, part in space.items()}}
        case spaces.Tuple():
            return {"type": "Tuple", "spaces": [describe(part) for part in space]}
        case spaces.Discrete():
            return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    return {"type": "Other"}


def rebuild(description: dict[str, Any]) -> spaces.Space[Any] | None:
    """The inverse of `describe`. None if the space, or a part of it, is of another kind."""
    kind, parts = description["type"], description.get("spaces", [])
    if kind == "Box":
        return unbounded_box(description["shape"])
    if kind == "Discrete":
        return spaces.Discrete(description["n"], start=description["start"])
    built: list[Any] = [rebuild(part) for part in (parts.values() if kind == "Dict" else parts)]
    if not built or any(space is None for space in built):
        return None
    # Given as pairs, the keys keep their order.
    return spaces.Dict([*zip(parts, built, strict=True)]) if kind == "Dict" else spaces.Tuple(built)


def unbounded_box(shape: list[int]) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, tuple(shape), np.float64)
