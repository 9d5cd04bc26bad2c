"""Finding run folders and reading what they logged. Imports no torch."""

import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic_core import from_json

from mbrl.errors import InputError
from mbrl.training.run_folder import CONFIG, INFO, METRICS, RunFolder, flatten, read_config

_TRACE, _TRACE_FORMAT = "trace.json", 1


class Curve(NamedTuple):
    steps: np.ndarray
    seconds: np.ndarray
    values: np.ndarray


@dataclass
class Run:
    """`config` has dotted keys. `metrics` has a value for each row: NaN where the row has none."""

    path: Path
    name: str
    config: dict[str, Any]
    metrics: dict[str, np.ndarray]
    finished: bool

    @property
    def last_step(self) -> int:
        return int(self.metrics["env_step"][-1]) if self.metrics else 0

    def curve(self, metric: str) -> Curve:
        """The metric's finite values."""
        if metric not in self.metrics:
            return Curve(*np.empty((3, 0)))
        kept = np.isfinite(self.metrics[metric])
        return Curve(*(self.metrics[key][kept] for key in ("env_step", "wall_time", metric)))

    def last(self, metric: str) -> float:
        """The latest value: NaN if there is none, and infinite if it was not finite."""
        values = self.metrics.get(metric, np.empty(0))
        values = values[~np.isnan(values)]
        return float(values[-1]) if len(values) else math.nan

    def until(self, step: int) -> Run:
        """The run as it stood at `step`: finished if it got that far."""
        metrics = {
            key: values[self.metrics["env_step"] <= step] for key, values in self.metrics.items()
        }
        metrics = metrics if len(metrics.get("env_step", ())) else {}
        config = self.config | {"steps": step}
        return Run(self.path, self.name, config, metrics, self.last_step >= step)

    def trace(self) -> dict[str, Any]:
        """The first episode of the last evaluation, with its series as (steps, channels)."""
        path = self.path / _TRACE
        try:
            trace = json.loads(path.read_bytes())
            if trace["format"] <= _TRACE_FORMAT:
                for key in ("actions", "controlled"):
                    trace[key] = np.array(trace[key], float).reshape(len(trace[key]), -1)
                names = ("actions", "controlled", "set_point", "labels", "dt", "time_unit")
                return {name: trace[name] for name in names}
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path} is missing or damaged") from error
        raise InputError(f"{path} has format {trace['format']}: it needs a newer value-mbrl")


def read_runs(roots: Sequence[Path]) -> tuple[list[Run], dict[str, str]]:
    """The runs at or under `roots`, and by name the reason for each that cannot be read."""
    runs, unreadable, seen = [], {}, set[Path]()
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}")
        for path in _run_folders(root, seen):
            name = str(path if len(roots) > 1 or path == root else path.relative_to(root))
            try:
                runs.append(read_run(path, name))
            except InputError as error:
                unreadable[name] = str(error)
    if not runs:
        raise InputError(
            next(iter(unreadable.values()), f"{', '.join(map(str, roots))} holds no run folders")
        )
    return runs, unreadable


def read_run(path: Path, name: str) -> Run:
    config = flatten(read_config(path))
    # Before the metrics, since the run may finish while they are read.
    summary = RunFolder(path).summary
    run = Run(path, name, config, _read_metrics(path / METRICS), summary is not None)
    if summary is not None and run.last_step < summary.get("env_step", 0):
        raise InputError(f"{path / METRICS} is missing or damaged: it ends before the run did")
    # Some results are known only at the end.
    for key, value in (summary or {}).items():
        if run.metrics and key not in (*run.metrics, "format") and isinstance(value, int | float):
            run.metrics[key] = np.full_like(run.metrics["env_step"], math.nan)
            run.metrics[key][-1] = value
    return run


def _run_folders(root: Path, seen: set[Path]) -> Iterator[Path]:
    for folder, children, files in os.walk(root, followlinks=True):
        path = Path(folder)
        is_new = path.resolve() not in seen
        seen.add(path.resolve())
        is_run = INFO in files or {CONFIG, METRICS} <= set(files)
        # Hidden folders are launchers' and editors' own.
        children[:] = sorted(name for name in children if is_new and not name.startswith("."))
        if is_run and is_new:
            yield path


def _read_metrics(path: Path) -> dict[str, np.ndarray]:
    try:
        text = path.read_text("utf-8") if path.exists() else ""
        # A logged NaN becomes infinite, so that NaN can stand for a row without the metric.
        text = text.replace('": NaN', '": Infinity').replace('": -Infinity', '": Infinity')
        # What follows the last line end is a row still being written.
        lines = text.split("\n")[:-1]
        # The standard library's parser would take half of a large report's time.
        table = pd.DataFrame(from_json(f"[{','.join(filter(str.strip, lines))}]"))
        numbers = table.select_dtypes("number")
        if len(table) and numbers[["env_step", "wall_time"]].isna().any(axis=None):
            raise ValueError("a row has no step or time")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged: not every line is a row of metrics") from error
    return dict(zip(numbers.columns, numbers.to_numpy(float).T, strict=True))
