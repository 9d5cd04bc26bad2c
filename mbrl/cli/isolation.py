"""Running a job in a process of its own, so that not even a segfault reaches the other jobs."""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

# Seconds each. Once a job has needed one, later jobs inherit it.
_SLOW_IMPORTS = ("torch", "gymnasium", "torch._dynamo", "torch._inductor.compile_fx")
_needed_before: list[str] = []
_POLL_SECONDS = 0.1


class CrashError(Exception):
    """The process ended with no result."""


def run_isolated(job: Callable[[], Any], should_stop: Callable[[], bool]) -> Any:
    """The job's result. Once `should_stop()`, the job gets SIGTERM and the time to save."""
    # Elsewhere, system libraries do not survive a fork.
    if sys.platform != "linux":
        return job()
    for name in _needed_before:
        importlib.import_module(name)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(job, sender))
    process.start()
    with receiver, sender:
        try:
            while process.is_alive() and not should_stop():
                process.join(_POLL_SECONDS)
        finally:
            process.terminate()
            process.join()
        if not receiver.poll():
            code = process.exitcode or 0
            how = f"{signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
            raise CrashError(f"its process ended with {how}")
        result, _needed_before[:] = receiver.recv()
    return result


def _serve(job: Callable[[], Any], sender: Connection) -> None:
    # The launchers' handlers belong to the parent. SIGUSR2 is Slurm's notice of a time limit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    result = job()
    sender.send((result, [name for name in _SLOW_IMPORTS if name in sys.modules]))


def _die_with_parent() -> None:
    """An orphan would keep its folder locked against the next launch."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGKILL)
