"""Starting contenders in their own environments, pinned, and letting them take turns."""

import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Sequence
from pathlib import Path

from turns import MARK

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
MUJOCO = "gymnasium[mujoco]"
# One pip command for each list. mbrl-lib's pins no longer install, so it goes without them.
PEERS = {
    "sb3": [["stable-baselines3", "torch", MUJOCO]],
    "sbx": [["sbx-rl", "torch", MUJOCO]],
    "mbrl-lib": [
        ["torch", MUJOCO, "hydra-core", "termcolor", "tqdm", "matplotlib", "imageio"],
        ["--no-deps", "mbrl==0.2.0"],
    ],
}
Command = Sequence[object]
Turn = dict[str, float]


def peer(name: str, script: str, *arguments: object) -> Command:
    """A script's command in a peer's environment, which is made on first use."""
    folder = ROOT / ".peers" / name
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True)
        for packages in PEERS[name]:
            install = [python, "-m", "pip", "install", "-q", "-c", ROOT / "constraints.txt"]
            subprocess.run([*install, *packages], check=True)
        (folder / "installed").touch()
    return [python, HERE / script, *arguments]


def ours(script: str, *arguments: object) -> Command:
    return [sys.executable, HERE / script, *arguments]


def train(overrides: str) -> Command:
    return [sys.executable, "-m", "mbrl", *overrides.split()]


def start(command: Command, folder: str, cores: int = 1, **variables: str) -> subprocess.Popen[str]:
    pinned = sorted(os.sched_getaffinity(0))[:cores]
    path = os.pathsep.join([str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])])
    settings = {"OMP_NUM_THREADS": str(cores), "PYTHONPATH": path, **variables}
    return subprocess.Popen(
        [str(part) for part in command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env=os.environ | settings,
        preexec_fn=lambda: os.sched_setaffinity(0, pinned),
    )


def alternate(commands: dict[str, Command], rounds: int, cores: int = 1) -> dict[str, list[Turn]]:
    """Each contender's turns, without its first, which holds start-up and compilation."""
    turns: dict[str, list[Turn]] = {name: [] for name in commands}
    processes = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name, command in commands.items():
                processes[name] = start(command, folder, cores)
            for process in processes.values():
                _read_turn(process)
            for _ in range(rounds):
                for name, process in processes.items():
                    print(file=process.stdin, flush=True)
                    turns[name].append(_read_turn(process))
        finally:
            for process in processes.values():
                process.kill()
                process.wait()
    return turns


def _read_turn(process: subprocess.Popen[str]) -> Turn:
    for line in process.stdout or ():
        if line.startswith(MARK):
            return json.loads(line.removeprefix(MARK))
    raise RuntimeError(f"{process.args} ended early")


def time_command(command: Command, **variables: str) -> tuple[float, str]:
    """The wall time of a whole process, and its last line of output."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        output, _ = start(command, folder, **variables).communicate()
        return time.perf_counter() - began, "".join(output.splitlines()[-1:])
