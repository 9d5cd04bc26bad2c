"""From tables to a `Log`."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mbrl.errors import InputError
from mbrl.identify.clocks import to_times
from mbrl.identify.log import Log
from mbrl.identify.numbers import clean_text, decimal_mark, to_numbers
from mbrl.identify.tables import read_cells, require_few_rows

# One step may be off the usual by this share, and the median of `_RATE_ROWS` steps by the second.
_JITTER, _RATE_CHANGE, _RATE_ROWS = 0.5, 0.2, 21
# Runs that start alike may share a few rows. More means that the same data were given twice.
_SHARED_ROWS = 10


@dataclass
class Columns:
    """What the table's columns are. `time` is one column, or a date and a time of day."""

    time: Sequence[str]
    states: Sequence[str]
    actions: Sequence[str]
    disturbances: Sequence[str] = ()
    batch: str | None = None
    reward: str | None = None
    terminated: str | None = None

    def __post_init__(self) -> None:
        for role in ("time", "states", "actions"):
            if not getattr(self, role):
                raise InputError(f"name the table's {role}, as in '{role}=[...]'")
        if len(self.time) > 2:
            raise InputError("time is one column, or two: a date and a time of day")
        for name in self.all:
            if self.all.count(name) > 1:
                raise InputError(f"the column {name!r} is named twice")

    @property
    def signals(self) -> list[str]:
        return [*self.states, *self.actions, *self.disturbances]

    @property
    def numeric(self) -> list[str]:
        return [*self.signals, *filter(None, (self.reward, self.terminated))]

    @property
    def all(self) -> list[str]:
        return [*self.time, *self.numeric, *filter(None, [self.batch])]


@dataclass
class Spelling:
    """What a file cannot always say for itself."""

    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[str | float] = ()
    sheet: str | None = None
    encoding: str | None = None


def read_log(
    files: Sequence[str | Path], columns: Columns, spelling: Spelling | None = None
) -> Log:
    """Rows are put in time order. Files may continue one clock, or each start their own."""
    paths = [path for pattern in files for path in _expand(pattern)]
    if not paths:
        raise InputError("name a file with data=")
    places, numbers, kinds = [], [], set()
    for index, path in enumerate(paths):
        place, values, kind = _read_file(path, columns, spelling or Spelling())
        places.append(place.assign(file=index))
        numbers.append(values)
        kinds.add(kind)
        require_few_rows(sum(map(len, numbers)))
    if len(kinds) > 1:
        raise InputError(f"the files do not tell time alike: {' and '.join(sorted(kinds))}")
    rows, values = pd.concat(places, ignore_index=True), np.concatenate(numbers)
    dated = kinds == {"date"}

    placed = (rows.time.notna() & rows.batch.notna()).to_numpy()
    rows, values = rows[placed].reset_index(drop=True), values[placed]
    _refuse_repeats(rows, values, paths, columns, dated)
    order, sample_time = _time_order(rows, dated)
    rows, values = rows.iloc[order], values[order]

    same_batch = rows.batch.to_numpy()[1:] == rows.batch.to_numpy()[:-1]
    steps = np.diff(rows.time.to_numpy()) / sample_time
    regular = _is_regular(steps)
    # The last row of an episode has no step of its own, so it needs only its states.
    ends = np.r_[~(same_batch & regular), True]
    blank = np.isnan(values)
    complete = ~blank[:, : len(columns.states)].any(1) & (ends | ~blank.any(1))
    values = pd.DataFrame(values).ffill().bfill().to_numpy()
    linked = ~ends & complete & np.r_[complete[1:], False]
    named = dict(zip(columns.numeric, values.T, strict=True))
    terminated = named[columns.terminated] != 0 if columns.terminated else None
    if terminated is not None:
        linked[1:] &= ~terminated[:-1] | ~linked[:-1]
    same_run = same_batch & ((np.diff(rows.file.to_numpy()) == 0) | (steps > 0))
    left_out = {
        "rows_with_missing_values": int((~complete).sum() + (~placed).sum()),
        "gaps": int((same_run & (steps >= 1 + _JITTER)).sum()),
        "irregular_steps": int((same_run & ~regular & (steps < 1 + _JITTER)).sum()),
        "batch_boundaries": int((~same_run).sum()),
        "transitions": len(placed) - 1 - int(linked.sum()),
    }
    if not linked.any():
        raise InputError("the log has no two complete rows that follow one another")
    return Log(
        list(columns.states),
        list(columns.actions),
        list(columns.disturbances),
        values[complete, : len(columns.signals)],
        linked[complete],
        float(f"{sample_time:.6g}"),
        f"units of {columns.time[0]}" if kinds == {"number"} else "s",
        left_out,
        named[columns.reward][complete] if columns.reward else None,
        None if terminated is None else terminated[complete],
    )


def _expand(pattern: str | Path) -> list[Path]:
    path = Path(pattern).expanduser()
    return [path] if path.exists() else list(map(Path, sorted(glob.glob(str(path))))) or [path]


def _read_file(
    path: Path, columns: Columns, spelling: Spelling
) -> tuple[pd.DataFrame, np.ndarray, str]:
    """Each row's number, time and batch; its values; and the kind of time."""
    cells = read_cells(path, columns.all, spelling.sheet, spelling.encoding)
    try:
        decimal = spelling.decimal or decimal_mark(cells)
        stamps = cells[columns.time[0]]
        if len(columns.time) > 1:
            day, clock = (clean_text(cells[name]) for name in columns.time)
            # A workbook's dates come with a midnight.
            stamps = (day.str.removesuffix(" 00:00:00") + " " + clock).rename(stamps.name)
            stamps = stamps.mask((day == "") | (clock == ""))
        times, kind = to_times(stamps, decimal, spelling.date_order)
        numbers = [to_numbers(cells[name], decimal, spelling.missing) for name in columns.numeric]
        for column in (times, *numbers):
            if column.isna().all():
                raise InputError(f"column {column.name!r} has no values")
    except InputError as error:
        raise InputError(f"{path}, {error}") from error
    batch = _labels(cells[columns.batch]) if columns.batch else ""
    place = pd.DataFrame({"row": cells.index, "time": times, "batch": batch})
    return place, np.column_stack(numbers), kind


def _labels(column: pd.Series) -> pd.Series:
    """Text that is the same however a label was typed or stored, and that sorts as people count."""
    codes, labels = pd.factorize(column, use_na_sentinel=False)
    text = clean_text(pd.Series(labels)).str.casefold().str.replace(r"[.,]0+$", "", regex=True)
    text = text.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)
    return pd.Series(np.where(text == "", None, text.to_numpy(object))[codes], column.index)


def _refuse_repeats(
    rows: pd.DataFrame, values: np.ndarray, paths: list[Path], columns: Columns, dated: bool
) -> None:
    keys = rows[["batch", "time"] if dated else ["batch", "time", "file"]]
    repeated = keys.duplicated()
    if not repeated.any() and len(paths) > 1:
        keys = pd.concat([rows[["batch", "time"]], pd.DataFrame(values).fillna(0)], axis=1)
        repeated = keys.duplicated()
        repeated &= repeated.sum() > _SHARED_ROWS
    if repeated.any():
        second = rows.loc[repeated.idxmax()]
        first = rows.loc[(keys == keys.loc[second.name]).all(axis=1).idxmax()]
        other = "" if first.file == second.file else f" of {paths[first.file]}"
        raise InputError(
            f"{paths[second.file]}, row {second.row}, column {columns.time[0]!r}: the timestamp "
            f"repeats that of row {first.row}{other} ({repeated.sum()} repeated in all). Remove "
            "one of them or, if they belong to different runs, name the column that says so with "
            "batch=."
        )


def _time_order(rows: pd.DataFrame, dated: bool) -> tuple[np.ndarray, float]:
    """The rows' positions in time order, and the usual step between them."""
    runs = rows.groupby(["file", "batch"])
    run, time = runs.ngroup().to_numpy(), rows.time.to_numpy()
    order = np.lexsort((time, run))
    steps, same_run = np.diff(time[order]), np.diff(run[order]) == 0
    if not same_run.any():
        raise InputError("the log has no two rows that follow one another")
    sample_time = float(np.median(steps[same_run]))
    first, last = runs.time.min(), runs.time.max()
    # Where every run starts its own clock, they stay in the order of their files and labels.
    if dated or first.max() - first.min() > 0.5 * (last - first).median():
        begins = np.r_[True, ~same_run | (steps >= (1 + _JITTER) * sample_time)]
        order = order[np.argsort(time[order][begins][begins.cumsum() - 1], kind="stable")]
    return order, sample_time


def _is_regular(steps: np.ndarray) -> np.ndarray:
    """Which steps, in units of the usual one, differ from it by jitter alone."""
    regular = np.abs(steps - 1) < _JITTER
    rate = pd.Series(steps[regular]).rolling(_RATE_ROWS, center=True, min_periods=1).median()
    regular[regular] = np.abs(rate.to_numpy() - 1) < _RATE_CHANGE
    return regular
