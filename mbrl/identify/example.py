"""A log to try mbrl-fit on: `python -m mbrl.identify.example drum.csv`."""

import argparse
import sys
from pathlib import Path

import numpy as np

from mbrl.envs.moisture import Drum

SET_POINT = 18.5
# Half of the gains that suit the drum best.
DETUNED_GAINS = (0.4, 0.1)
# The excitation moves the set point to a new level within this range, with this chance each step.
_OFFSET, _JUMP_CHANCE = 0.5, 0.05
_DITHER, _INLET_NOISE = 0.05, 0.03
_HEADER = "Time (s),Moisture (%),Valve,Inlet drift (%)"


def pi_move(readings: np.ndarray, set_point: float, gains: tuple[float, float]) -> float:
    """The valve's move under an incremental PI law, from the last two readings."""
    return gains[0] * (readings[-2] - readings[-1]) + gains[1] * (set_point - readings[-1])


def drum_log(rows: int = 5000, seed: int = 0) -> np.ndarray:
    """Time, moisture, valve and inlet drift (rows, 4), under an excited, detuned PI loop."""
    drum, rng = Drum(), np.random.default_rng([seed, 1])
    drum.reset(seed=seed)
    offset, table = 0.0, np.empty((rows, 4))
    for row in range(rows):
        if rng.random() < _JUMP_CHANCE:
            offset = rng.uniform(-_OFFSET, _OFFSET)
        readings = np.array(drum.readings)
        move = pi_move(readings, SET_POINT + offset, DETUNED_GAINS) + rng.normal(0, _DITHER)
        inlet = drum.inlet_offset + rng.normal(0, _INLET_NOISE)
        drum.step(np.array([move]))
        table[row] = row * drum.dt, readings[-1], drum.valves[-1], inlet
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description="Log the synthetic moisture drum as a CSV file.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    try:
        table = drum_log(given.rows, given.seed)
        with given.file.open("x") as file:
            np.savetxt(file, table, "%.10g", ",", header=_HEADER, comments="")
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
