"""Gathering metrics between two rows of the log."""

import math
from typing import Any, Protocol

from mbrl.agents.base import Metrics
from mbrl.errors import DivergedError


class Logger(Protocol):
    """A destination for rows besides the run folder."""

    def log(self, row: dict[str, float]) -> None: ...


class Recorder:
    """Keeps each metric's latest value, the running total of each `time/` key, and returns."""

    def __init__(self) -> None:
        self.latest: Metrics = {}
        self.seconds: dict[str, float] = {}
        self.returns: list[float] = []

    def add(self, metrics: Metrics) -> None:
        for key, value in metrics.items():
            if key.startswith("time/"):
                self.seconds[key] = self.seconds.get(key, 0.0) + float(value)
            else:
                self.latest[key] = value

    def numbers(self) -> dict[str, float]:
        """The latest values as Python numbers. A loss that is not finite ends the run."""
        numbers = {key: float(value) for key, value in self.latest.items()}
        for key, number in numbers.items():
            if key.startswith("loss/") and not math.isfinite(number):
                raise DivergedError(f"learning diverged: {key} is {number}")
        return numbers

    def row(self) -> dict[str, float]:
        """What has come since the last `clear`, and the seconds since the start."""
        row = self.numbers()
        if self.returns:
            row["train/return"] = sum(self.returns) / len(self.returns)
        return row | self.seconds

    def clear(self) -> None:
        self.latest, self.returns = {}, []

    def state_dict(self) -> dict[str, Any]:
        return {"latest": self.numbers(), "seconds": self.seconds, "returns": self.returns}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
