"""Log the moisture drum, fit, train on the model alone, and score on the true drum.

    python experiments/identify/drum_proof.py runs/drum --results experiments/results/drum.json

Each seed has its own log, fit and training. Finished steps are not repeated.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

from mbrl import load_policy
from mbrl.envs.moisture import Drum
from mbrl.identify.example import DETUNED_GAINS, SET_POINT, pi_move
from mbrl.identify.simulator import FittedPlant
from mbrl.training.run_folder import read_config

# From the rows so far (moisture, valve), and whether the episode has just begun, to a valve move.
Controller = Callable[[np.ndarray, bool], float]

# The inlet's drift is left out: the logging controller does not see it either.
COLUMNS = ['time="Time (s)"', 'states=["Moisture (%)"]', "actions=[Valve]"]
TASK = ["env=fitted", f"env.set_point={SET_POINT}", "env.incremental=true", "env.max_move=0.2"]
TUNED_GAINS = (0.8, 0.2)
EPISODES, STEPS, REST_ROWS = 20, 200, 64


def true_error(controller: Controller, seed: int) -> float:
    """The mean absolute error of the drum's true moisture. A seed fixes the disturbances."""
    drum, errors = Drum(), []
    for episode in range(EPISODES):
        observation, _ = drum.reset(seed=1_000_000 + seed * EPISODES + episode)
        rows = np.tile([drum.readings[-1], observation[-1]], (REST_ROWS, 1))
        for step in range(STEPS):
            drum.step(np.array([controller(rows, step == 0)]))
            rows[-1, 1] = drum.valves[-1]
            rows = np.r_[rows[1:], [[drum.readings[-1], np.nan]]]
            errors.append(abs(drum.moistures[-1] - SET_POINT))
    return float(np.mean(errors))


def pi_loop(gains: tuple[float, float], rows: np.ndarray, first: bool) -> float:
    return pi_move(rows[:, 0], SET_POINT, gains)


def trained_controller(run: Path) -> Controller:
    # The simulator only lays out the observation and keeps the valve within the logged range.
    plant, policy = FittedPlant(**read_config(run)["env"]["kwargs"]), load_policy(run)

    def controller(rows: np.ndarray, first: bool) -> float:
        if first:
            policy.reset()
        return (plant.position(policy(plant.observation(rows)), rows) - rows[-2, 1]).item()

    return controller


def run_seed(folder: Path, seed: int, algorithms: list[str], extra: list[str]) -> dict[str, float]:
    run = partial(subprocess.run, check=True)
    log, model = folder / "drum.csv", folder / "model"
    folder.mkdir(parents=True, exist_ok=True)
    if not log.exists():
        run([sys.executable, "-m", "mbrl.identify.example", log, f"--seed={seed}"])
    run(["mbrl-fit", f"data={log}", *COLUMNS, f"seed={seed}", f"run_dir={model}"])
    errors = {
        "logging_pi": true_error(partial(pi_loop, DETUNED_GAINS), seed),
        "best_pi": true_error(partial(pi_loop, TUNED_GAINS), seed),
    }
    for name in algorithms:
        settings = [f"algorithm={name}", "eval_every=5000", *extra, f"seed={seed}"]
        run(["mbrl-train", *TASK, f"env.model={model}", *settings, f"run_dir={folder / name}"])
        errors[name] = true_error(trained_controller(folder / name), seed)
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13, 14, 15])
    parser.add_argument("--algorithms", nargs="+", default=["pid", "sac"])
    parser.add_argument("--results", type=Path, help="a JSON file to write")
    parser.add_argument("--set", nargs="+", default=[], help="further overrides for mbrl-train")
    given = parser.parse_args()
    by_seed = [
        run_seed(given.folder / f"seed{n}", n, given.algorithms, given.set) for n in given.seeds
    ]
    errors = {name: np.array([each[name] for each in by_seed]) for name in by_seed[0]}
    results = {"seeds": given.seeds, "overrides": given.set}
    for name, values in errors.items():
        ratios = values / errors["logging_pi"]
        results[name] = {"mae": values.round(4).tolist(), "ratio": round(ratios.mean(), 3)}
        if len(ratios) > 1:
            half_width = stats.sem(ratios) * stats.t.ppf(0.975, len(ratios) - 1)
            results[name]["ratio_95"] = round(half_width, 3)
    print(json.dumps(results))
    if given.results:
        given.results.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
