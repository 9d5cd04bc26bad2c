"""task.pt: what using a trained policy needs to know of its task, without making that task."""

from pathlib import Path
from typing import Any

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
