"""Does each shipped pairing learn, on seeds that played no part in choosing its settings?

`python experiments/learning.py [CHECK...]` runs the checks, or goes on with them, under
runs/learning, and writes what has finished to experiments/results/learning.csv.
"""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
RUNS = ROOT / "runs" / "learning"


class Run(NamedTuple):
    """It is extended through the `stages` of steps until an evaluation reaches `target`."""

    check: str
    overrides: str
    seed: int
    stages: tuple[int, ...]
    target: float = float("inf")

    @property
    def folder(self) -> Path:
        name = f"{self.overrides} seed={self.seed}"
        return RUNS / self.check / name.replace(" ", ",").replace(":", "_")

    def rows(self) -> list[dict[str, float]]:
        return [json.loads(line) for line in (self.folder / "metrics.jsonl").open()]

    def reached_at(self) -> float | None:
        good = (row for row in self.rows() if row.get("eval/return", -1e18) >= self.target)
        return next((row["env_step"] for row in good), None)


def planned() -> Iterator[Run]:
    pendulum = (1500, 2000, 2500, 3000, 4000, 6000)
    for seed in (11, 12, 13):
        for algorithm in ("mbpo", "vagram", "second_order"):
            yield Run("inverted_pendulum", f"algorithm={algorithm}", seed, pendulum, 1000)
    yield Run("gym", "env=gym env.id=Pendulum-v1", 11, (3000, 4000, 5000), -250)
    for trait, steps in (("Large", 5000), ("Small", 2000), ("Cliff", 2000)):
        yield Run("gym", f"env=gym env.id=awkward_tasks:{trait}Reach-v0", 11, (steps,))
    yield Run("hopper", "env=hopper", 11, (25_000,))
    for task in ("walker2d", "half_cheetah", "ant", "humanoid"):
        yield Run("first_refit", f"env={task}", 11, (5020,))
    yield Run("first_refit", "env=inverted_double_pendulum", 11, (520,))


def train(run: Run) -> None:
    path = os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])
    done = run.rows()[-1]["env_step"] if (run.folder / "summary.json").exists() else 0
    for steps in run.stages:
        if steps > done:
            settings = [f"seed={run.seed}", f"steps={steps}", f"run_dir='{run.folder}'"]
            command = [sys.executable, "-P", "-m", "mbrl", *run.overrides.split(), *settings]
            subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": path})
        if run.reached_at():
            return


def main(checks: list[str]) -> None:
    for run in planned():
        if not checks or run.check in checks:
            train(run)
    with (ROOT / "experiments/results/learning.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["check", "overrides", "seed", "target", "reached_at", "steps", "return"])
        for run in planned():
            if (run.folder / "summary.json").exists():
                last = run.rows()[-1]
                result = [run.reached_at(), last["env_step"], f"{last['eval/return']:.5g}"]
                table.writerow([*run[:3], run.target, *result])


if __name__ == "__main__":
    main(sys.argv[1:])
