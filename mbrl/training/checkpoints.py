"""Versioned tensor files that load without running pickled code."""

import logging
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mbrl.errors import InputError
from mbrl.training.files import replacing

FORMAT = 1
LATEST, PREVIOUS = "checkpoint.pt", "checkpoint.previous.pt"

log = logging.getLogger(__name__)


class DamagedFileError(InputError):
    """A stored file is missing, cut short or corrupt."""


def save(path: Path, content: dict[str, Any], keep_as: Path | None = None) -> None:
    with replacing(path, keep_as) as file:
        torch.save({"format": FORMAT, **content}, file)


def load(path: Path) -> dict[str, Any]:
    try:
        # torch does not check the archive's checksums.
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                raise zipfile.BadZipFile("wrong checksum")
        content = torch.load(path, map_location="cpu", weights_only=True)
        is_newer = content["format"] > FORMAT
    except MemoryError, PermissionError:
        raise
    # Damage shows as almost any error of the archive reader or the unpickler.
    except Exception as error:
        raise DamagedFileError(f"{path} is missing or damaged") from error
    if is_newer:
        raise InputError(f"{path} has format {content['format']}: it needs a newer value-mbrl")
    return content


def save_checkpoint(folder: Path, content: dict[str, Any]) -> None:
    save(folder / LATEST, content, keep_as=folder / PREVIOUS)


def load_checkpoint(folder: Path, repair: bool = False) -> dict[str, Any] | None:
    """The newest checkpoint that is whole, or None if there never was one.

    With `repair` a damaged newest one is set aside, so that it cannot later replace the good one.
    """
    latest, previous = folder / LATEST, folder / PREVIOUS
    if not latest.exists():
        return load(previous) if previous.exists() else None
    try:
        return load(latest)
    except DamagedFileError:
        if not previous.exists():
            raise
    content = load(previous)
    log.warning("%s is damaged: using the checkpoint before it.", latest)
    if repair:
        latest.replace(latest.with_suffix(".damaged"))
    return content


def restore_agent(agent: nn.Module, state: dict[str, Any], folder: Path) -> None:
    """State that a later release added keeps its initial value. Any other misfit is refused."""
    misfit = f"the checkpoint in {folder} does not fit this agent and task"
    try:
        missing, unexpected = agent.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise InputError(f"{misfit}: {' '.join(str(error).split())[:300]}") from error
    if unexpected:
        raise InputError(f"{misfit}: it also holds {', '.join(unexpected)[:300]}")
    if missing:
        names = ", ".join(missing)[:300]
        log.warning("The checkpoint in %s lacks %s: using initial values there.", folder, names)
