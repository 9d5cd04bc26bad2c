"""Turning SIGINT and SIGTERM into a request that the loop answers between steps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    """Work stopped on a signal, in a state from which it can go on."""

    def __init__(self, message: str, signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class _Collector:
    def __init__(self) -> None:
        self.received: list[int] = []

    def __call__(self, number: int, frame: object) -> None:
        if number == signal.SIGINT and number in self.received:
            raise KeyboardInterrupt
        self.received.append(number)


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yields a list that collects the signals received. A second Ctrl-C stops at once.

    Nested blocks share the list, so an inner one also sees what came before it.
    """
    current = signal.getsignal(signal.SIGTERM)
    collector = current if isinstance(current, _Collector) else _Collector()
    before: dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        before = {number: signal.signal(number, collector) for number in STOP_SIGNALS}
    try:
        yield collector.received
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
