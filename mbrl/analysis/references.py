"""Learning curves from elsewhere, to draw beside a report's own."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from mbrl.analysis.comparison import Band, Comparison, band
from mbrl.analysis.runs import Curve
from mbrl.errors import InputError
from mbrl.identify.tables import read_table


def read_references(path: Path, comparison: Comparison) -> dict[str, dict[str, Band]]:
    """Each method's curve on the comparison's tasks, by task and label.

    The file has columns for `env_step` and the metric, and may have `method`, `env` and `seed`.
    """
    metrics = [result.metric for result in comparison.results]
    metric = "eval/return" if "eval/return" in metrics else metrics[0]
    tasks = {task: found for task, found in comparison.tasks.items() if found[0].metric == metric}
    table = _columns(path, metric)
    if "env" not in table and len(tasks) > 1:
        raise InputError(f"{path} needs an env column, since the runs are of several tasks")
    references: dict[str, dict[str, Band]] = defaultdict(dict)
    for task, results in tasks.items():
        settings = results[0].group.task_settings
        names = {_task_key(settings.get(key, "")) for key in ("env.name", "env.id", "problem.name")}
        rows = table[table["env"].map(_task_key).isin(names)] if "env" in table else table
        for _, method_rows in rows.groupby(rows["method"].str.casefold()):
            method = method_rows["method"].iloc[0]
            curves = [_curve(path, method, one) for _, one in method_rows.groupby("seed")]
            if (found := band(curves, comparison.seed)) is None:
                raise InputError(f"{path}: the seeds of {method} have no steps in common")
            references[task][f"{method} (reference, n={len(curves)})"] = found
    if not references:
        raise InputError(
            f"{path} has no curve for {'; '.join(tasks)}. Its tasks are: "
            + ", ".join(table["env"].unique())
        )
    return references


def _columns(path: Path, metric: str) -> pd.DataFrame:
    """The file's columns under the names that are used here, each with the right type."""
    given = read_table(path)
    spellings = {
        "env_step": ("env_step", "env_steps", "step", "steps"),
        "value": (metric, metric.rpartition("/")[2]),
        "method": ("method", "algorithm"),
        "env": ("env", "task"),
        "seed": ("seed",),
    }
    by_key = {_key(name): name for name in given.columns}
    table = pd.DataFrame({"method": path.stem, "seed": ""}, index=given.index)
    for column, names in spellings.items():
        name = next((by_key[_key(name)] for name in names if _key(name) in by_key), None)
        is_numeric = column in ("env_step", "value")
        if name is None and is_numeric:
            raise InputError(
                f"{path} has no column {names[0]}. It has: {', '.join(map(str, given.columns))}"
            )
        if name is None:
            continue
        cells = given[name]
        if is_numeric:
            table[column] = pd.to_numeric(cells, errors="coerce").astype(float)
            wrong = cells.notna() & ~np.isfinite(table[column])
            if wrong.any():
                raise InputError(f"{path}: {name} holds {cells[wrong].iloc[0]!r}, not a number")
        else:
            table[column] = cells.astype("string").str.strip()
    # A blank value is a step that this seed did not evaluate.
    table = table.dropna(subset="value")
    if table.empty:
        raise InputError(f"{path} holds no values of {metric}")
    if table.isna().any(axis=None):
        raise InputError(f"{path} has rows with a value but no {table.isna().any().idxmax()}")
    return table


def _curve(path: Path, method: str, rows: pd.DataFrame) -> Curve:
    rows = rows.drop_duplicates(["env_step", "value"]).sort_values("env_step")
    steps = rows["env_step"].to_numpy()
    if len(repeated := steps[1:][np.diff(steps) == 0]):
        raise InputError(
            f"{path} has two values for {method} at step {repeated[0]:g}. "
            "Tell them apart with the columns method, env and seed."
        )
    return Curve(steps, np.zeros_like(steps), rows["value"].to_numpy())


def _key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def _task_key(name: str) -> str:
    """The same for half_cheetah, HalfCheetah and HalfCheetah-v4."""
    return _key(re.sub(r"^.*:|-[vV]\d+$", "", name))
