"""What every command shares: Hydra, short error messages, and the choice of a run's folder."""

import hashlib
import os
import re
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

import mbrl
from mbrl.errors import MbrlError

Config = dict[str, Any]

_LONGEST_NAME = 120
_clock_starts = [mbrl.IMPORTED_AT]


def run_command(config_name: str, job: Callable[[Config], None]) -> None:
    """Run `job` on the resolved config, once or for each job of a sweep."""
    show_traceback = os.environ.get("HYDRA_FULL_ERROR") == "1"
    # Makes Hydra raise, so that errors are reported here.
    os.environ["HYDRA_FULL_ERROR"] = "1"

    def task(config: DictConfig) -> None:
        _run_job(job, config)

    try:
        hydra.main("pkg://mbrl.conf", config_name, version_base="1.3")(task)()
    except (MbrlError, HydraException, OmegaConfBaseException, OSError) as error:
        if show_traceback:
            raise
        sys.exit(f"error: {_message(error)}")
    except KeyboardInterrupt as stop:
        print(str(stop) or "interrupted", file=sys.stderr)
        sys.exit(128 + getattr(stop, "signal_number", 2))
    finally:
        if not show_traceback:
            del os.environ["HYDRA_FULL_ERROR"]


def _run_job(job: Callable[[Config], None], config: DictConfig) -> None:
    # The user's own tasks and losses are imported from the current folder and any --config-dir.
    sources = HydraConfig.get().runtime.config_sources
    folders = [os.getcwd(), *(source.path for source in sources if source.schema == "file")]
    sys.path += [folder for folder in folders if folder not in sys.path]
    resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    job(resolved)


def _message(error: BaseException) -> str:
    """Without Hydra's search path and OmegaConf's node details."""
    return re.split(r"\n+Config search path:|\n\s+full_key:", str(error))[0].strip()


def clock_start() -> float:
    """When this job began: with the process if it is the first, and otherwise now."""
    return _clock_starts.pop() if _clock_starts else time.monotonic()


def choose_run_dir(config: Config, label: str) -> Path:
    """`run_dir`, or a new folder under runs/.

    A sweep's jobs are named by their overrides, so running it again finds them. They go under
    `run_dir`, if that is given and is no template, and otherwise under `hydra.sweep.dir`.
    """
    settings = HydraConfig.get()
    given = config["run_dir"] and Path(str(config["run_dir"])).expanduser()
    if settings.mode != RunMode.MULTIRUN:
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
        return given or Path("runs", f"{_safe(label)}_{stamp}")
    overrides = dict(text.lstrip("+~").partition("=")[::2] for text in settings.overrides.task)
    if "${" in overrides.pop("run_dir", ""):
        return given
    # Without `steps`, so that a larger one extends the same runs.
    name = ",".join(f"{key}={value}" for key, value in sorted(overrides.items()) if key != "steps")
    return (given or Path(settings.sweep.dir)) / _safe(name or label)


def _safe(name: str) -> str:
    """A folder name that stays distinct when characters must be dropped."""
    safe = re.sub(r"[^\w=,.+-]", "_", name, flags=re.ASCII)[:_LONGEST_NAME]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
