"""The loss and the sampler apart, in the loop: a pendulum with a small model and 15 distractors.

python experiments/ablation.py                 # every run that results/ablation.csv lacks
python experiments/ablation.py mle,vagram 11   # some arms and seeds
"""

import sys
from collections.abc import Iterator
from itertools import product

import pandas as pd
import studies

TASK = (
    "algorithm=mbpo env=gym env.id=Pendulum-v1 env.distractors=15 steps=3000 eval_every=250 "
    "eval_episodes=10 model.hidden=[16,16] model.members=4 model.elites=4 learner.hidden=[64,64] "
    "learner.learning_rate=1e-3 value.hidden=[64,64] algorithm.rollouts_per_step=100"
)
FULL = "model_loss=second_order sampler=boltzmann"
ARMS = {
    "mle": "model_loss=mle",
    "mse": "model_loss=mse",
    "vagram": "model_loss=vagram",
    "second_order": "model_loss=second_order",
    "mle+boltzmann": "model_loss=mle sampler=boltzmann",
    "second_order+boltzmann": FULL,
    "second_order+boltzmann+beta2": f"{FULL} sampler.beta=2",
    "second_order+boltzmann+taylor": f"{FULL} model_loss.form=taylor",
    "second_order+boltzmann+norm": f"{FULL} model_loss.form=norm",
}
KEYS = ["arm", "seed"]


def summary(table: pd.DataFrame) -> Iterator[studies.Row]:
    runs = table.set_index(KEYS)
    for arm in filter(runs.index.__contains__, ARMS):
        row = {"arm": arm} | {name: studies.interval(runs[name][arm]) for name in runs}
        gain = runs.mean_return[arm] - runs.mean_return["mle"]
        yield row | {"mean return, less mle's": studies.interval(gain, 2) if arm != "mle" else ""}


def main(*only: str) -> None:
    for arm, seed in studies.missing("ablation", KEYS, product(ARMS, studies.SEEDS), only):
        run = studies.trained(f"ablation/{arm}-{seed}", TASK, ARMS[arm], f"seed={seed}")
        row = {"arm": arm, "seed": seed, "mean_return": run.curve("eval/return").values.mean()}
        row |= {"return": run.last("eval/return")}
        row |= {name: run.last(f"model/{name}") for name in ("value_error", "second_order_share")}
        studies.store("ablation", [row | {"ess_share": run.last("sampler/ess_share")}], KEYS)
    print(studies.markdown(summary(studies.stored("ablation"))))


if __name__ == "__main__":
    main(*sys.argv[1:])
