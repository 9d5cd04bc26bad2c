"""Showing how far a run is, on standard error."""

import sys
import threading
import time
from collections.abc import Mapping
from typing import Self

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 15.0

# The default lock is shared between processes, and starts one more to look after it.
tqdm.set_lock(threading.RLock())


class Progress:
    """A bar on a terminal. In a log file, or without `bar`, a line now and then."""

    def __init__(self, label: str, step: int, steps: int, shown: bool, bar: bool) -> None:
        self.label, self.steps = label, steps
        drawn = shown and bar and sys.stderr.isatty()
        self.prints_lines = shown and not drawn
        self.bar = tqdm(total=steps, initial=step, unit="step") if drawn else None
        self.last_line = time.monotonic()
        if shown and step:
            tqdm.write(f"{label}: going on from step {step}", sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.bar is not None:
            self.bar.close()

    def advance(self, step: int, summary: Mapping[str, float]) -> None:
        if self.bar is not None:
            self.bar.set_postfix_str(self._status(summary), refresh=False)
            self.bar.update()
        elif self.prints_lines and time.monotonic() - self.last_line >= SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            tqdm.write(f"step {step}/{self.steps}, {self._status(summary)}", sys.stderr)

    def _status(self, summary: Mapping[str, float]) -> str:
        score = summary.get("eval/return")
        return self.label if score is None else f"return {score:.1f}, {self.label}"
