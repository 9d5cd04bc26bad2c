"""Write 500 made-up runs of full length, to time mbrl-report on.

python experiments/synthetic_sweep.py runs/synthetic && time mbrl-report runs=runs/synthetic
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

from mbrl.training.run_folder import RunFolder

TASKS = ["inverted_double_pendulum", "hopper", "walker2d", "ant", "half_cheetah"]
LOSSES = ["mle", "mse", "vaml", "vagram", "second_order"]
SEEDS = 20
# As many keys as a row of second_order has.
KEYS = [
    *(f"model/{key}" for key in ("mse", "mae", "rmse", "mape", "reward_mae", "value_error")),
    *(f"other/metric_{place}" for place in range(20)),
]


def write_run(path: Path, config: dict, skill: float, random: np.random.Generator) -> None:
    steps = np.arange(config["log_every"], config["steps"] + 1, config["log_every"])
    progress = steps / steps[-1] * random.lognormal(skill, 0.4)
    returns = 4000 * np.tanh(progress) * random.normal(1, 0.05, len(steps))
    errors = random.lognormal(0, 0.1, (len(steps), len(KEYS))) / (1 + 30 * progress[:, None])
    rows = [
        {
            "env_step": step,
            "wall_time": 0.04 * (1 + skill) * step,
            **dict(zip(KEYS, row, strict=True)),
        }
        | ({} if step % config["eval_every"] else {"eval/return": score})
        for step, score, row in zip(steps.tolist(), returns.tolist(), errors.tolist(), strict=True)
    ]
    with RunFolder(path, config) as folder:
        (path / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        folder.finish(rows[-1])


def main(root: Path) -> None:
    random = np.random.default_rng(0)
    with initialize_config_module("mbrl.conf"):
        for task, loss in product(TASKS, LOSSES):
            composed = compose("train", [f"env={task}", f"model_loss={loss}"])
            config = OmegaConf.to_container(composed, resolve=True)
            for seed in range(SEEDS):
                path = root / f"{task}-{loss}-{seed}"
                write_run(path, config | {"seed": seed}, 0.15 * LOSSES.index(loss), random)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
