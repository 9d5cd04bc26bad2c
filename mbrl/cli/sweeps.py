"""What a multirun adds to Hydra's launchers: a lasting folder, a clean stop and a list of failures.

The launcher and its jobs may be on different machines, so they talk through a hidden folder in the
sweep's. Each job leaves its outcome there, and a file named `stop` asks all to save and stop.
"""

import json
import math
import os
import shutil
import signal
import sys
import traceback
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, read_write

from mbrl.cli.folder_names import overrides_by_key, sweep_folder
from mbrl.cli.isolation import CrashError, run_isolated
from mbrl.cli.messages import first_line, known_cause
from mbrl.errors import MbrlError
from mbrl.training.files import write_text
from mbrl.training.interrupts import STOP_SIGNALS, Interrupted

_STOP = "stop"
_FINISHED, _FAILED, _STOPPED = "finished", "failed", "stopped"
_LONGEST_REASON = 2000
_AGAIN = "Run the same command again to finish what is missing."

# Hydra builds the callback, so this is how the command finds it.
_launched: list[Sweep] = []


class Sweep(Callback):
    """Prepares a launch. It fills in its own config node, which the jobs then read."""

    def __init__(self, **for_jobs: object) -> None:
        self.signals: list[int] = []
        self.cleanup = ExitStack()

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        with read_write(config.hydra):
            self._prepare(config.hydra)
        # Jobs on Slurm outlive their launcher, and scancel stops them.
        if "Slurm" not in config.hydra.launcher._target_:
            for number in STOP_SIGNALS:
                self.cleanup.callback(signal.signal, number, signal.signal(number, self._ask_stop))
        _launched.append(self)

    def _prepare(self, hydra: DictConfig) -> None:
        params = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
        texts = [*params, *hydra.overrides.task]
        sizes = {
            each.key_or_group: len(list(each.sweep_iterator())) if each.is_discrete_sweep() else 1
            for each in OverridesParser.create().parse_overrides(texts)
        }
        swept = {key for key, size in sizes.items() if size > 1}
        self.jobs = math.prod(sizes.values())
        if not hydra.sweep.dir:
            given = overrides_by_key(texts).get("run_dir", "").strip("'\"")
            is_parent = given not in ("", "null") and "${" not in given and "run_dir" not in swept
            default = sweep_folder(hydra.job.config_name, texts, swept)
            hydra.sweep.dir = given if is_parent else str(default)
        hydra.sweep.dir = os.path.expanduser(hydra.sweep.dir)
        self.folder = Path(hydra.sweep.dir)
        self.launch = self.folder / f".launch-{uuid.uuid4().hex[:8]}"
        # Each job's config is composed anew from these.
        hydra.overrides.hydra += [
            f"hydra.sweep.dir={QuotedString(str(self.folder), Quote.single).with_quotes()}",
            f"hydra.callbacks.sweep.launch={self.launch.name}",
            f"hydra.callbacks.sweep.launcher_pid={os.getpid()}",
            f"hydra.callbacks.sweep.swept={json.dumps(sorted(swept))}",
        ]
        if hydra.launcher.get("n_jobs"):
            import joblib

            # A worker that never had a job dies of Ctrl-C, and joblib then kills the busy ones.
            hydra.launcher.n_jobs = min(self.jobs, joblib.effective_n_jobs(hydra.launcher.n_jobs))
            # Hydra refuses a job whose launcher is not the sweep's.
            hydra.overrides.hydra.append(f"hydra.launcher.n_jobs={hydra.launcher.n_jobs}")

    def _ask_stop(self, number: int, frame: object) -> None:
        if number == signal.SIGINT and number in self.signals:
            raise KeyboardInterrupt
        self.signals.append(number)
        _ask_stop(self.launch)

    def conclude(self) -> None:
        """Say how the jobs ended. Raises unless all have finished."""
        paths = sorted(self.launch.glob("*.json"), key=lambda path: int(path.stem))
        outcomes = [json.loads(path.read_text()) for path in paths]
        shutil.rmtree(self.launch, ignore_errors=True)
        finished = sum(outcome["state"] == _FINISHED for outcome in outcomes)
        jobs = max(self.jobs, len(outcomes))
        lines = [f"{finished} of {jobs} jobs finished in {self.folder}."]
        if finished == jobs:
            return print(lines[0], file=sys.stderr)
        failures = defaultdict(list)
        for outcome in outcomes:
            if outcome["state"] == _FAILED:
                failures[outcome["reason"]].append(f"  {outcome['job']}")
        for reason, names in failures.items():
            lines += [f"Failed: {reason}", *names]
        message = "\n".join([*lines, _AGAIN])
        raise Interrupted(message, self.signals[0]) if self.signals else MbrlError(message)


@contextmanager
def concluding_sweep() -> Iterator[None]:
    """If the block launches a sweep, report on it afterwards."""
    try:
        yield
    except Exception as error:
        # Jobs keep their errors to themselves, so this one is the launcher's.
        if not _launched or known_cause(error):
            raise
        raise MbrlError(f"the launcher failed: {first_line(error)} {_AGAIN}") from error
    else:
        for sweep in _launched:
            sweep.conclude()
    finally:
        while _launched:
            _launched.pop().cleanup.close()


def run_sweep_job(job: Callable[[], None], show_traceback: bool) -> None:
    """Run one job, in whichever process the launcher chose, and leave its outcome."""
    settings: Any = HydraConfig.get()
    # A cluster's workers start in a folder of their own.
    os.chdir(settings.runtime.cwd)
    launch = Path(settings.sweep.dir, settings.callbacks.sweep.launch)
    name = " ".join([f"#{settings.job.num}", *settings.overrides.task])
    launcher = settings.callbacks.sweep.launcher_pid
    is_pool_worker = os.getppid() == launcher
    if is_pool_worker:
        # For good: one worker's death ends the whole pool. The launcher passes a stop on.
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: None)

    def should_stop() -> bool:
        if is_pool_worker and os.getppid() != launcher:
            _ask_stop(launch)
        return (launch / _STOP).exists()

    if should_stop():
        return
    try:
        state, reason = run_isolated(lambda: _attempt(job, show_traceback), should_stop)
    except CrashError as crash:
        state, reason = _STOPPED if should_stop() else _FAILED, str(crash)
    if state == _STOPPED and os.getpid() == launcher:
        _ask_stop(launch)
    if state == _FAILED:
        print(f"error in job {name}: {reason}", file=sys.stderr, flush=True)
    launch.mkdir(parents=True, exist_ok=True)
    outcome = {"job": name, "state": state, "reason": reason}
    write_text(launch / f"{settings.job.num}.json", json.dumps(outcome))


def _attempt(job: Callable[[], None], show_traceback: bool) -> tuple[str, str]:
    try:
        job()
    except KeyboardInterrupt as stop:
        print(str(stop) or "interrupted", file=sys.stderr)
        return _STOPPED, ""
    except Exception as error:
        cause = known_cause(error)
        if show_traceback or cause is None:
            traceback.print_exc()
        return _FAILED, (cause or f"{type(error).__name__}: {first_line(error)}")[:_LONGEST_REASON]
    return _FINISHED, ""


def _ask_stop(launch: Path) -> None:
    launch.mkdir(parents=True, exist_ok=True)
    (launch / _STOP).touch()
