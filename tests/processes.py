"""mbrl-train in real processes, which start at once: they fork from one that has imported torch."""

import json
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

import torch
from torch.utils._pytree import tree_map_only

from mbrl.cli.train import main, train
from mbrl.training import checkpoints

_CONTEXT = multiprocessing.get_context("forkserver")
_OURS = ["mbrl.cli.train", "mbrl.cli.build", "mbrl.training.loop"]
_CONTEXT.set_forkserver_preload(
    [*_OURS, "pytest", "torch._dynamo", "gymnasium.envs.mujoco", "wandb"]
)
DRIFT = ("env=gym", "env.id=faulty_tasks:Drift-v0")
TINY = (
    *DRIFT,
    *("algorithm=sac", "learner.hidden=[8]", "compile=false", "precision=fp32", "eval_episodes=1"),
    *("steps=40", "warmup_steps=10", "eval_every=20", "log_every=10", "checkpoint_every=20"),
)
TINY_DYNA = (*TINY, "algorithm=second_order", "experiment=debug", "algorithm.refit_every=20")
PATIENCE = 60


class Result(NamedTuple):
    code: int
    out: str
    err: str


class Started:
    """`function(*arguments)` in a process and a process group of its own."""

    def __init__(self, function, *arguments):
        self.logs = tempfile.TemporaryDirectory()
        task = (function, arguments, dict(os.environ), self.logs.name)
        self.process = _CONTEXT.Process(target=_serve, args=task)
        self.process.start()
        self.pid = self.process.pid

    def result(self):
        self.process.join(PATIENCE)
        hung = self.process.is_alive()
        self.process.kill()
        out, err = (Path(self.logs.name, name).read_text() for name in ("1", "2"))
        assert not hung, err
        return Result(self.process.exitcode, out, err)


def _serve(function, arguments, environment, logs):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    for descriptor in (1, 2):
        os.dup2(os.open(f"{logs}/{descriptor}", os.O_WRONLY | os.O_CREAT), descriptor)
    function(*arguments)


def command(*overrides):
    sys.argv = ["mbrl-train", *map(str, overrides)]
    main()


def command_with_file_limit(size, *overrides):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    command(*overrides)


def train_and_die_at(point, config):
    """SIGKILL just before the `point`-th call that changes what is on disk."""
    calls = count()

    def fatal(call):
        def wrapped(*arguments):
            if next(calls) == point:
                signal.raise_signal(signal.SIGKILL)
            return call(*arguments)

        return wrapped

    os.fsync, os.replace, os.truncate = map(fatal, (os.fsync, os.replace, os.truncate))
    train(config)


def run(*overrides):
    return Started(command, *overrides).result()


def finish(*overrides):
    result = run(*overrides)
    assert result.code == 0, result.err
    return result


def refusal(result):
    """The message, which must be short and come with a failing exit code."""
    assert result.code == 1, result
    assert "Traceback" not in result.err and len(result.err) < 700, result.err
    assert result.err.startswith("error: "), result.err
    return result.err


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def rows(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def untimed(row):
    return {key: row[key] for key in row if key != "wall_time" and not key.startswith("time/")}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_same_run(folder, expected):
    """Bit for bit: every row, the summary, and all that the agent holds."""
    assert list(map(untimed, rows(folder))) == list(map(untimed, rows(expected)))
    summaries = [json.loads((each / "summary.json").read_text()) for each in (folder, expected)]
    assert untimed(summaries[0]) == untimed(summaries[1])
    assert_same_agent(folder, expected)


def assert_same_agent(folder, expected):
    for name, key in (("checkpoint.pt", "agent"), ("policy.pt", "state")):
        if (expected / name).exists() or key == "agent":
            states = [checkpoints.load(each / name)[key] for each in (folder, expected)]
            states = tree_map_only(str, lambda text: list(text.encode()), states)
            torch.testing.assert_close(*states, rtol=0, atol=0)
