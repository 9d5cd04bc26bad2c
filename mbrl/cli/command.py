"""What every command shares: Hydra, short error messages, and the choice of a run's folder."""

import gc
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.types import RunMode
from hydra.utils import UNSAFE_DISABLE_EXECUTION_CHECKS
from omegaconf import DictConfig, OmegaConf

import mbrl
from mbrl.cli.folder_names import job_folder, overrides_by_key, safe_name
from mbrl.cli.messages import known_cause
from mbrl.cli.quick_help import help_text
from mbrl.cli.sweeps import concluding_sweep, run_sweep_job

Config = dict[str, Any]

_clock_starts = [mbrl.IMPORTED_AT]


def run_command(config_name: str, job: Callable[[Config], None]) -> None:
    """Run `job` on the resolved config, once or for each job of a sweep."""
    if sys.argv[1:] in (["--help"], ["-h"]):
        return print(help_text(config_name))
    # Imported late: it brings asyncio, which --help does not need.
    from mbrl.cli.sweep_mode import mode_from_any_config

    # Importing and compiling make a million lasting objects, which the default rescans many times.
    gc.set_threshold(20_000)
    show_traceback = os.environ.get("HYDRA_FULL_ERROR") == "1"

    def report(error: Exception) -> NoReturn:
        if show_traceback or (cause := known_cause(error)) is None:
            raise error
        sys.exit(f"error: {cause}")

    def task(config: DictConfig) -> None:
        if in_sweep():
            return run_sweep_job(lambda: _run_job(job, config), show_traceback)
        try:
            _run_job(job, config)
        except Exception as error:
            report(error)

    # Configs name the user's own code by design, so there is no list of what they may name.
    main = hydra.main(
        "pkg://mbrl.conf", config_name, execution_whitelist=UNSAFE_DISABLE_EXECUTION_CHECKS
    )
    try:
        # The variable makes Hydra raise, so that errors are reported here.
        with env_override({"HYDRA_FULL_ERROR": "1"}), mode_from_any_config(), concluding_sweep():
            main(task)()
    except Exception as error:
        report(error)
    except KeyboardInterrupt as stop:
        print(str(stop) or "interrupted", file=sys.stderr)
        sys.exit(128 + getattr(stop, "signal_number", 2))


def _run_job(job: Callable[[Config], None], config: DictConfig) -> None:
    # The user's own tasks and losses are imported from the current folder and any --config-dir.
    sources = HydraConfig.get().runtime.config_sources
    folders = [os.getcwd(), *(source.path for source in sources if source.schema == "file")]
    sys.path += [folder for folder in folders if folder not in sys.path]
    resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    job(resolved)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Restored afterwards, since a process may go on to another job."""
    # Imported late: --help, config errors and finished runs need no torch.
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def in_sweep() -> bool:
    return HydraConfig.initialized() and HydraConfig.get().mode == RunMode.MULTIRUN


def clock_start() -> float:
    """When this job began: with the process if it is the only one, and otherwise now."""
    return _clock_starts.pop() if _clock_starts and not in_sweep() else time.monotonic()


def choose_run_dir(config: Config, label: str) -> Path:
    """`run_dir`, or a new folder under runs/.

    A sweep's jobs are named by their overrides, so running it again finds them. They go under
    `run_dir`, if that is given and is one folder for all, and otherwise under `hydra.sweep.dir`.
    """
    settings: Any = HydraConfig.get() if HydraConfig.initialized() else None
    texts = OmegaConf.to_container(settings.overrides.task) if settings else []
    assert isinstance(texts, list)
    typed = overrides_by_key(texts).get("run_dir", "")
    given = config["run_dir"]
    if isinstance(given, int | float):
        # As typed: Hydra reads 2027_01_01 and 1.10 as numbers.
        given = typed or str(given)
    path = Path(str(given)).expanduser() if given else None
    if in_sweep():
        swept = settings.callbacks.sweep.swept
        if path and ("${" in typed or "run_dir" in swept):
            return path
        return (path or Path(settings.sweep.dir)) / (job_folder(texts, swept) or safe_name(label))
    if path is None and settings and settings.run.dir != ".":
        return Path(settings.runtime.output_dir)
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    return path or Path("runs", f"{safe_name(label)}_{stamp}")
