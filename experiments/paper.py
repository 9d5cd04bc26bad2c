"""The comparison of Zhang et al., with a tuned PID on the plants.

    python experiments/paper.py                           # every run that results/paper.csv lacks
    python experiments/paper.py moisture mbpo,sac 11,12   # some: a task, algorithms and seeds
    python experiments/paper.py none                      # only print the tables and draw

It uses a GPU if there is one. Runs go under runs/paper, where `mbrl-report` finds them.
PUBLISHED_CURVES may name a CSV with MBPO's returns on Hopper, as for svg.py, to set ours against.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import studies
from matplotlib.figure import Figure

from mbrl.analysis.runs import Run

LEARNERS = ("sac", "mbpo", "vagram", "second_order")
# Value-aware members draw no noise, unlike MBPO's. This control differs from them only in its loss.
VARIANTS = {"mse": "mbpo model_loss=mse"}
PETS_SEEDS = studies.SEEDS[:3]


class Task(NamedTuple):
    """PETS plans at every step, so it gets `pets_steps` and fewer seeds."""

    overrides: str
    steps: int
    pets_steps: int
    algorithms: tuple[str, ...] = ("pets", *LEARNERS)
    metric: str = "return"


PLANT = "eval_every=2000 eval_episodes=20"
FERMENTER = f"env=penicillin env.history=2 {PLANT}"
ON_PLANTS = ("pid", "pets", *LEARNERS)
TASKS = {
    "cartpole": Task("env=cartpole", 1500, 750),
    "inverted_pendulum": Task("env=inverted_pendulum", 1500, 750),
    "hopper": Task("env=hopper", 40_000, 5000, ("pets", *LEARNERS, *VARIANTS)),
    "moisture": Task(f"env=moisture {PLANT}", 10_000, 1000, ON_PLANTS, "mae"),
    "penicillin": Task(f"{FERMENTER} env.reward=tracking", 10_000, 1000, ON_PLANTS, "mae"),
    "penicillin_banded": Task(FERMENTER, 10_000, 0, ("pid", "second_order")),
}
CONTROL = ("return", "mae", "rmse", "overshoot", "settling_time", "movement")
MODEL = ("mse", "mae", "mape", "rmse", "value_error", "second_order_share")
KEYS = ["env", "algorithm", "seed"]


def planned() -> Iterator[tuple[str, str, int]]:
    for env, task in TASKS.items():
        for algorithm in task.algorithms:
            for seed in PETS_SEEDS if algorithm == "pets" else studies.SEEDS:
                yield env, algorithm, seed


def overrides(env: str, algorithm: str, seed: int) -> str:
    task = TASKS[env]
    budget = f"steps={task.pets_steps} eval_episodes=2" if algorithm == "pets" else ""
    method = VARIANTS.get(algorithm, algorithm)
    return f"{task.overrides} algorithm={method} seed={seed} steps={task.steps} {budget}"


def trained(env: str, algorithm: str, seed: int, device: str = "cpu") -> Run:
    name = f"paper/{env}/{algorithm}-{seed}"
    return studies.trained(name, overrides(env, algorithm, seed), f"device={device}")


def record(labels: studies.Row, run: Run) -> None:
    curve = run.curve(f"eval/{TASKS[str(labels['env'])].metric}")
    points = zip(curve.steps, curve.values, strict=True)
    rows = [labels | {"env_step": int(step), "score": score} for step, score in points]
    studies.store("paper-curves", rows, [*KEYS, "env_step"])
    final = {"steps": run.last_step, "mean_return": run.curve("eval/return").values.mean()}
    final |= {name: run.last(f"eval/{name}") for name in CONTROL}
    final |= {f"model_{name}": run.last(f"model/{name}") for name in MODEL}
    studies.store("paper", [labels | final], KEYS)


def largest_falls(curves: pd.DataFrame) -> pd.Series:
    """How steadily each run learns: the most that its return drops between two evaluations."""
    returns = curves[[TASKS[env].metric == "return" for env in curves.env]].groupby(KEYS).score
    return returns.agg(lambda scores: max(0, -scores.diff().min())).rename("largest_fall")


def summary(runs: pd.DataFrame, task: Task) -> Iterator[studies.Row]:
    """Ratios pair the runs of one seed, whose evaluations meet the same disturbances."""
    runs = runs.drop(columns="env").dropna(axis=1, how="all").set_index(KEYS[1:])
    for algorithm in filter(runs.index.__contains__, task.algorithms):
        own = runs.loc[algorithm]
        row = {"algorithm": algorithm, "seeds": len(own), "steps": own.steps.max()}
        row |= {name: studies.interval(own[name]) for name in own if name != "steps"}
        if "pid" in runs.index and algorithm in LEARNERS:
            row["over the PID's"] = studies.interval(own[task.metric] / runs[task.metric]["pid"])
        if "second_order" in runs.index and algorithm in (*LEARNERS[:-1], *VARIANTS):
            second = runs.loc["second_order"]
            row["second_order less it"] = studies.interval(second.mean_return - own.mean_return)
            if algorithm != "sac":
                ratio = second.model_value_error / own.model_value_error
                row["second_order's value error over it"] = studies.interval(ratio)
        yield row


def published_mbpo() -> pd.Series:
    """Its mean return on Hopper by step, up to our budget."""
    curve = studies.published("MBPO").query("env == 'Hopper'").groupby("env_step")["return"].mean()
    # Its steps overshoot the round numbers by a few.
    return curve[curve.index < TASKS["hopper"].steps + 500]


def against_published(curves: pd.DataFrame, published: pd.Series) -> Iterator[studies.Row]:
    """Mean returns on Hopper over each 10,000 steps, at our evaluations after the warm-up."""
    ours = curves.query("env == 'hopper' and algorithm == 'mbpo' and env_step > 5000")
    ours = ours.assign(published=np.interp(ours.env_step, published.index, published))
    for end, points in ours.groupby(10_000 * np.ceil(ours.env_step / 10_000).astype(int)):
        mbpo = studies.interval(points.groupby("seed").score.mean())
        yield {"up to step": end, "mbpo": mbpo, "published": round(points.published.mean())}


def draw(curves: pd.DataFrame, published: pd.Series) -> None:
    tasks = [env for env in TASKS if env in set(curves.env) and "pets" in TASKS[env].algorithms]
    figure = Figure(figsize=(3.2 * len(tasks), 3.2), layout="constrained")
    lines = {}
    for axes, env in zip(figure.subplots(1, len(tasks), squeeze=False)[0], tasks, strict=True):
        for algorithm, points in curves[curves.env == env].groupby("algorithm"):
            color = f"C{(*ON_PLANTS, *VARIANTS).index(algorithm)}"
            lines[algorithm] = studies.plot_seeds(axes, points.groupby("env_step").score, color)
        if env == "hopper" and len(published):
            lines["MBPO, published"] = axes.plot(published, "k--")[0]
        axes.set(title=env, xlabel="real steps", ylabel=TASKS[env].metric, xlim=(0, None))
        if TASKS[env].metric == "mae":
            axes.set_ylim(0, 3 * curves[curves.env == env].score.min())
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines))
    figure.savefig(studies.FIGURES / "paper.png", dpi=110)


def main(*only: str) -> None:
    for run in studies.missing("paper", KEYS, planned(), only):
        record(dict(zip(KEYS, run, strict=True)), trained(*run, device=studies.device()))
    curves, published = studies.stored("paper-curves"), published_mbpo()
    for env, runs in studies.stored("paper").join(largest_falls(curves), KEYS).groupby("env"):
        print(f"\n{env}\n\n{studies.markdown(summary(runs, TASKS[env]))}")
    if len(published):
        print(f"\n{studies.markdown(against_published(curves, published))}")
    draw(curves, published)


if __name__ == "__main__":
    main(*sys.argv[1:])
