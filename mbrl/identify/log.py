"""A plant's log: evenly spaced rows in time order, and where they are interrupted."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np


@dataclass
class Log:
    """The action on a row is applied from that row's time until the next row's.

    Row i and row i + 1 are a transition where `linked[i]`.
    """

    states: list[str]
    actions: list[str]
    disturbances: list[str]
    values: np.ndarray
    """(rows, columns): the states, then the actions, then the disturbances."""
    linked: np.ndarray
    sample_time: float
    time_unit: str
    left_out: dict[str, int] = field(default_factory=dict)
    """Rows and transitions that were dropped, by cause."""
    rewards: np.ndarray | None = None
    """(rows,), like `terminated`: of the step from each row to the next."""
    terminated: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        return [*self.states, *self.actions, *self.disturbances]

    @property
    def action_columns(self) -> slice:
        return slice(len(self.states), len(self.states) + len(self.actions))

    def describe(self) -> dict[str, Any]:
        """What was read, for a user to check."""
        return {
            "rows": len(self),
            "transitions": int(self.linked.sum()),
            "sample_time": self.sample_time,
            "time_unit": self.time_unit,
            "left_out": self.left_out,
            "columns": {
                name: {key: float(getattr(values, key)()) for key in ("min", "mean", "max")}
                for name, values in zip(self.names, self.values.T, strict=True)
            },
        }

    @cached_property
    def past(self) -> np.ndarray:
        """For each row, how many rows before it follow on without a break."""
        rows = np.arange(len(self))
        return rows - np.maximum.accumulate(np.where(np.r_[False, self.linked[:-1]], 0, rows))

    @cached_property
    def future(self) -> np.ndarray:
        """For each row, how many rows after it follow on without a break."""
        rows = np.arange(len(self))
        return np.minimum.accumulate(np.where(self.linked, len(self), rows)[::-1])[::-1] - rows

    def transitions(self, history: int = 1, start: int = 0, end: int | None = None) -> np.ndarray:
        """The rows from `start` to before `end` that close `history` unbroken rows and lead on."""
        return start + np.flatnonzero((self.linked & (self.past >= history - 1))[start:end])

    def windows(self, rows: np.ndarray, history: int) -> np.ndarray:
        """The `history` rows up to each of `rows`, oldest first: (len(rows), history, columns)."""
        return self.values[rows[:, None] + np.arange(1 - history, 1)]

    def stretches(self, runs: Runs, history: int) -> np.ndarray:
        """Each run with its history: (runs, history + longest, columns). Short ones are padded."""
        ahead = np.minimum(np.arange(1 - history, runs.steps.max() + 1), runs.steps[:, None])
        return self.values[runs.starts[:, None] + ahead]


class Runs(NamedTuple):
    """Stretches to predict: from each of `starts`, the last row known, for so many `steps`."""

    starts: np.ndarray
    steps: np.ndarray

    @classmethod
    def covering(cls, rows: np.ndarray, horizon: int | None = None) -> Runs:
        """Cover sorted transitions, each once, with unbroken runs of at most `horizon` steps."""
        begins = np.r_[True, np.diff(rows) > 1]
        if horizon is not None:
            begins = (rows - rows[begins][begins.cumsum() - 1]) % horizon == 0
        first = np.flatnonzero(begins)
        return cls(rows[first], np.diff(np.r_[first, len(rows)]))

    @classmethod
    def overlapping(cls, rows: np.ndarray, horizon: int, count: int) -> Runs:
        """At most `count` runs from starts spread over sorted transitions, staying within them."""
        whole = cls.covering(rows)
        ends = np.repeat(whole.starts + whole.steps, whole.steps)
        chosen = spread_out(len(rows), count)
        return cls(rows[chosen], np.minimum(ends - rows, horizon)[chosen])

    @property
    def mask(self) -> np.ndarray:
        """(runs, longest): the steps that are no padding."""
        return np.arange(self.steps.max()) < self.steps[:, None]

    @property
    def rows(self) -> np.ndarray:
        """The predicted rows, run after run."""
        return (self.starts[:, None] + np.arange(1, self.steps.max() + 1))[self.mask]

    def take(self, chosen: np.ndarray | slice) -> Runs:
        return Runs(self.starts[chosen], self.steps[chosen])


def spread_out(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
