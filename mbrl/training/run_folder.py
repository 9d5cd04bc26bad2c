"""A run's folder: its config, provenance, metrics and summary. Opens quickly, with no torch."""

import json
import os
import platform
import subprocess
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from importlib import metadata
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import filelock
import yaml

from mbrl.errors import InputError
from mbrl.training.files import PARTIAL, naming_failure, write_text

FORMAT = 1
CONFIG, INFO, METRICS, SUMMARY = "config.yaml", "run.json", "metrics.jsonl", "summary.json"
TASK = "task.pt"
# A task's values for each kind of algorithm. They act only through the keys that copy them.
TASK_PRESETS = ("env.dyna.", "env.svg.", "env.pets.")
# By a key's first part. None of these changes what a run learns.
BOOKKEEPING = ("run_dir", "logger", "log_every", "checkpoint_every", "eval_every")
_LOCK = ".lock"
# What a run writes before it has any result. Loggers keep to the two folders.
_PREPARATIONS = {_LOCK, CONFIG, INFO, METRICS, TASK, "wandb", "tensorboard"}
_PACKAGES = ("value-mbrl", "torch", "numpy", "gymnasium", "mujoco", "hydra-core")


class RunFolder:
    """A context in which this process alone writes to the folder.

    The folder must be new, empty, or hold a run whose config differs at most in `may_change`.
    `steps` may only grow. A run that failed before its first result gives way to any config.
    `implied(stored, keys)` gives values for the dotted keys that a stored config lacks.
    """

    def __init__(
        self,
        path: str | Path,
        config: Mapping[str, Any] | None = None,
        may_change: Collection[str] = ("steps", "run_dir"),
        implied: Callable[[dict[str, Any], Collection[str]], dict[str, Any]] = lambda *_: {},
    ) -> None:
        self.path = Path(path)
        self.config = dict(config or {})
        self.may_change, self.implied = may_change, implied
        self._lock = filelock.FileLock(self.path / _LOCK, blocking=False)

    def __enter__(self) -> Self:
        self._refuse_foreign_files()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{self.path} is in use by another process") from None
        try:
            if (self.path / INFO).exists():
                read_info(self.path)
            if self._holds_results():
                self._refuse_changes(self._changes())
            elif not (self.path / CONFIG).exists() or self._changes():
                write_text(self.path / INFO, json.dumps(_provenance(), indent=2) + "\n")
                self._write_config()
            self.info = read_info(self.path)
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    @property
    def summary(self) -> dict[str, Any] | None:
        """Present only once the run has finished."""
        return _read(self.path / SUMMARY) if (self.path / SUMMARY).exists() else None

    def rewind(self, metrics_bytes: int = 0) -> None:
        """Go on from where the metrics had this size: later rows will be made again."""
        metrics = self.path / METRICS
        metrics.touch()
        if metrics.stat().st_size < metrics_bytes:
            raise InputError(f"{metrics} is damaged: it is shorter than the checkpoint expects")
        (self.path / SUMMARY).unlink(missing_ok=True)
        self._write_config()
        os.truncate(metrics, metrics_bytes)

    def log(self, row: Mapping[str, Any]) -> None:
        with naming_failure(self.path / METRICS), (self.path / METRICS).open("a") as file:
            file.write(json.dumps(row) + "\n")

    def rows_before(self, row: Mapping[str, Any]) -> list[dict[str, Any]]:
        """What the metrics held before `row`: a logger that joins a resumed run needs its past."""
        metrics = self.path / METRICS
        lines = metrics.read_text().splitlines() if metrics.exists() else []
        return [json.loads(line) for line in takewhile(json.dumps(row).__ne__, lines)]

    def sync_metrics(self) -> int:
        """Put the metrics on disk. Returns their size in bytes, for `rewind`."""
        with naming_failure(self.path / METRICS), (self.path / METRICS).open("ab") as file:
            os.fsync(file.fileno())
            return file.tell()

    def finish(self, summary: Mapping[str, Any]) -> None:
        write_text(self.path / SUMMARY, json.dumps(summary, indent=2) + "\n")

    def _write_config(self) -> None:
        text = yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True)
        write_text(self.path / CONFIG, text)

    def _refuse_foreign_files(self) -> None:
        if self.path.is_file():
            raise InputError(f"run_dir {self.path} is a file")
        names = {entry.name for entry in self.path.iterdir()} if self.path.exists() else set()
        if INFO not in names and names - {_LOCK, INFO + PARTIAL}:
            raise InputError(f"{self.path} is not empty and holds no run. Choose another run_dir.")

    def _holds_results(self) -> bool:
        names = {entry.name for entry in self.path.iterdir() if entry.suffix != PARTIAL}
        has_rows = METRICS in names and (self.path / METRICS).stat().st_size > 0
        return has_rows or bool(names - _PREPARATIONS)

    def _changes(self) -> list[str]:
        old, new = flatten(read_config(self.path)), flatten(self.config)
        old |= self.implied(old, new)
        free = set(self.may_change)
        if (new.get("steps") or 0) < (old.get("steps") or 0):
            free.discard("steps")
        return [
            f"  {key}: {old.get(key, '(absent)')} -> {new.get(key, '(absent)')}"
            for key in sorted((old.keys() | new.keys()) - free)
            if old.get(key) != new.get(key) and not key.startswith(TASK_PRESETS)
        ]

    def _refuse_changes(self, changes: list[str]) -> None:
        if changes:
            raise InputError(
                f"{self.path} holds a run with another config. Choose another run_dir, or undo:\n"
                + "\n".join(changes)
            )


def read_info(folder: Path) -> dict[str, Any]:
    """The format version, run id, package versions and git commit."""
    if not (folder / INFO).exists():
        raise InputError(f"{folder} is not a run folder: it has no {INFO}")
    info = _read(folder / INFO)
    if not isinstance(info.get("format"), int):
        raise InputError(f"{folder / INFO} is damaged: it has no format version")
    if info["format"] > FORMAT:
        raise InputError(f"{folder} has format {info['format']}: it needs a newer value-mbrl")
    return info


def read_config(folder: Path) -> dict[str, Any]:
    read_info(folder)
    return _read(folder / CONFIG)


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested keys as dotted ones."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def _read(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
        content = json.loads(data) if path.suffix == ".json" else yaml.load(data, yaml.CSafeLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is missing or damaged: {reason}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged: it holds no mapping")
    return content


def _provenance() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {"format": FORMAT, "id": uuid.uuid4().hex, "versions": versions, "git": _git_commit()}


def _git_commit() -> str | None:
    """This package's own commit, from its checkout or from the git URL it was installed from."""
    root = Path(__file__).parents[2]
    # Installed with pip's --target, the package can lie in a checkout of something else.
    if (root / ".git").exists() and (root / "conf" / "command.yaml").exists():
        command = "git describe --always --dirty --abbrev=40 --exclude=*"
        result = subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True)
        return result.stdout.strip() or None
    for found in metadata.distributions(name=_PACKAGES[0]):
        origin = json.loads(found.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None
