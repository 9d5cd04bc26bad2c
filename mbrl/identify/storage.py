"""The model and the cleaned log in a fit's folder."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from mbrl.errors import InputError
from mbrl.identify.log import Log
from mbrl.identify.model import Lags, PlantModel, Scales
from mbrl.training import checkpoints

PLANT = "plant.pt"


def save_fit(folder: Path, model: PlantModel, log: Log) -> None:
    content = {
        "model": _fields(model) | {"lags": list(model.lags), "scales": list(model.scales)},
        "log": _fields(log),
    }
    checkpoints.save(folder / PLANT, tree_map_only(np.ndarray, torch.tensor, content))


def load_fit(folder: str | Path) -> tuple[PlantModel, Log]:
    path = Path(str(folder)).expanduser() / PLANT
    if not path.exists():
        raise InputError(f"{folder} is not a folder written by mbrl-fit: it has no {PLANT}")
    content = tree_map_only(torch.Tensor, torch.Tensor.numpy, checkpoints.load(path))
    model = content["model"]
    model |= {"lags": Lags(*model["lags"]), "scales": Scales(*model["scales"])}
    return PlantModel(**model), Log(**content["log"])


def _fields(record: PlantModel | Log) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}
