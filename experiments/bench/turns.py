"""A contender's side of the benchmark: work for one turn, report it, and wait for the next.

Contenders stay alive and alternate, so a drift in the machine's speed falls on all alike.
"""

import json
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

MARK = "turn "


class Turns:
    def __init__(self) -> None:
        self.started = time.perf_counter()
        self.totals: dict[str, float] = {}

    def end_turn(self, **totals: float) -> None:
        """`totals` are running sums of seconds; the turn's part of each is reported."""
        report = {name: total - self.totals.get(name, 0) for name, total in totals.items()}
        report["seconds"] = time.perf_counter() - self.started
        report["peak_megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        self.totals = totals
        print(MARK + json.dumps(report), flush=True)
        if not sys.stdin.readline():
            sys.exit()
        self.started = time.perf_counter()

    def log(self, row: dict[str, float]) -> None:
        """As a logger of `mbrl-train`, a turn ends at every row after the warm-up."""
        if "time/learn" in row:
            self.end_turn(fit=row.get("time/fit", 0), rollout=row.get("time/rollout", 0))


@contextmanager
def logger(folder: object) -> Iterator[Turns]:
    yield Turns()


class _StopWhen:
    def __init__(self, key: str, least: float) -> None:
        self.key, self.least = key, least

    def log(self, row: dict[str, float]) -> None:
        if row.get(self.key, -1) >= self.least:
            print(json.dumps({"steps": row["env_step"]}))
            sys.exit()


@contextmanager
def stopper(folder: object, key: str, least: float) -> Iterator[_StopWhen]:
    """A logger that ends `mbrl-train` at the first row whose `key` is at least `least`."""
    yield _StopWhen(key, least)
