"""What the studies share: their sweeps, their tables of results, and intervals over seeds."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pandas.api.typing import SeriesGroupBy
from scipy import stats

from mbrl.analysis.runs import Run, read_run

ROOT = Path(__file__).resolve().parents[1]
RUNS, FIGURES = ROOT / "runs", ROOT / "docs" / "figures"
# Settings are chosen on seeds below these.
SEEDS = range(11, 16)
Row, Labels = dict[str, object], tuple[Any, ...]


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def trained(name: str, *overrides: str, module: str = "mbrl") -> Run:
    """The finished run under runs/`name`. It goes on from where it stopped."""
    folder = f"runs/{name.replace(':', '-')}"
    arguments = [*" ".join(overrides).split(), f"run_dir={folder}"]
    # Some tasks are the tests' own.
    folders = [str(ROOT / "tests"), str(ROOT / "experiments"), os.environ.get("PYTHONPATH")]
    path = os.pathsep.join(filter(None, folders))
    command = [sys.executable, "-P", "-m", module, *arguments]
    subprocess.run(command, check=True, cwd=ROOT, env=os.environ | {"PYTHONPATH": path})
    return read_run(ROOT / folder, name)


def missing(
    name: str, keys: Sequence[str], planned: Iterable[Labels], only: Sequence[str]
) -> Iterator[Labels]:
    """What the table lacks. `only` has a list such as `11,12` for each of the first few keys."""
    for labels in planned:
        chosen = zip(labels, only, strict=False)
        if all(str(label) in some.split(",") for label, some in chosen):
            done = stored(name).reindex(columns=keys).itertuples(index=False)
            if labels not in done:
                yield labels


def stored(name: str) -> pd.DataFrame:
    """experiments/results/`name`.csv, or an empty table."""
    return pd.read_csv(_path(name)) if _path(name).exists() else pd.DataFrame()


def store(name: str, rows: Iterable[Row], keys: Sequence[str]) -> None:
    """Add rows, in place of those with the same `keys`. Other machines' results stay."""
    with FileLock(RUNS / f"{name}.lock"):
        table = pd.concat([stored(name), pd.DataFrame(rows)])
        table = table.drop_duplicates(list(keys), keep="last").sort_values(list(keys))
        table.to_csv(_path(name), index=False, float_format="%.5g", lineterminator="\n")


def _path(name: str) -> Path:
    return ROOT / "experiments" / "results" / f"{name}.csv"


def published(*methods: str) -> pd.DataFrame:
    """Others' returns, from the CSV that PUBLISHED_CURVES names. Empty without one."""
    path = os.environ.get("PUBLISHED_CURVES")
    types = {"method": str, "env": str, "seed": int, "env_step": int, "return": float}
    curves = pd.read_csv(path) if path else pd.DataFrame(columns=list(types))
    curves = curves[curves.method.isin(methods)].astype(types)
    return curves.assign(method=curves.method + ", published")


def interval(values: pd.Series, digits: int = 3) -> str:
    """The mean and its 95 % t interval, to so many significant digits of the mean."""
    values = values.dropna()
    if values.empty:
        return ""
    mean = values.mean()
    places = max(0, digits - 1 - int(f"{mean:e}".partition("e")[2]))
    if len(values) == 1:
        return f"{mean:.{places}f}"
    return f"{mean:.{places}f} ± {stats.t.ppf(0.975, len(values) - 1) * values.sem():.{places}f}"


def plot_seeds(axes: Axes, by_step: SeriesGroupBy, color: str) -> Line2D:
    """The mean over seeds, and the range from the worst to the best."""
    mean = by_step.mean()
    axes.fill_between(mean.index, by_step.min(), by_step.max(), color=color, alpha=0.15, lw=0)
    return axes.plot(mean, ".-", color=color)[0]


def markdown(rows: Iterable[Row]) -> str:
    table = pd.DataFrame(rows).fillna("")
    lines = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
