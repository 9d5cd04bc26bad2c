"""The learners against a tuned PID, on seeds that played no part in choosing their settings.

`python experiments/plants.py [PLANT [OVERRIDE...]]` runs the sweeps, or goes on with them, under
runs/plants, and writes what has finished to experiments/results/plants.csv.
"""

import csv
import subprocess
import sys
from pathlib import Path

from mbrl.analysis.runs import read_runs

ROOT = Path(__file__).resolve().parents[1]
RUNS = ROOT / "runs" / "plants"
PLANTS = {
    "drum": "env=moisture",
    "fermenter": "env=penicillin env.history=2 env.reward=tracking",
    "banded": "env=penicillin env.history=2",
}
METRICS = ("return", "mae", "rmse", "overshoot", "settling_time", "movement")


def main(plant: str = "", *overrides: str) -> None:
    for name, task in PLANTS.items():
        if plant in ("", name):
            sweep = ["experiment=plants", *task.split(), f"hydra.sweep.dir='{RUNS / name}'"]
            subprocess.run([sys.executable, "-P", "-m", "mbrl", *sweep, *overrides], check=True)
    rows = [
        [folder.name, run.config["algorithm.name"], run.config["seed"]]
        + [f"{run.last(f'eval/{metric}'):.5g}" for metric in METRICS]
        for folder in RUNS.iterdir()
        for run in read_runs([folder])[0]
        if run.finished
    ]
    with (ROOT / "experiments/results/plants.csv").open("w", newline="") as file:
        header = ["plant", "algorithm", "seed", *METRICS]
        csv.writer(file, lineterminator="\n").writerows([header, *sorted(rows)])


if __name__ == "__main__":
    main(*sys.argv[1:])
