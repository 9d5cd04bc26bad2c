"""Letting any config ask for a sweep, as `experiment=beta` does. Hydra asks only the primary."""

from contextlib import AbstractContextManager, suppress
from typing import Any
from unittest.mock import patch

from hydra._internal.hydra import Hydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf.errors import OmegaConfBaseException


def mode_from_any_config() -> AbstractContextManager[object]:
    return patch.object(Hydra, "get_mode", _composed_mode)


def _composed_mode(hydra: Hydra, **command: Any) -> RunMode | None:
    # A faulty config fails again when it is composed to be run, and is reported then.
    with suppress(HydraException, OmegaConfBaseException):
        config = hydra.compose_config(
            **command, run_mode=RunMode.MULTIRUN, validate_sweep_overrides=False
        )
        return config.hydra.mode
    return None
