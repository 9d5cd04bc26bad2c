"""`svg` on MuJoCo, with one set of settings, beside `cautious_svg` and `second_order_svg`.

    python experiments/svg.py                      # every run that results/svg.csv lacks
    python experiments/svg.py walker2d svg 11,12   # some: tasks, algorithms and seeds
    python experiments/svg.py none                 # only print the table and draw

It uses a GPU if there is one. PUBLISHED_CURVES may name a CSV of other methods' returns to draw,
with the columns method, env, seed, env_step and return.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
import studies
from matplotlib.figure import Figure


class Task(NamedTuple):
    """The score is the mean of the evaluations from `scored_from` steps on."""

    title: str
    overrides: str
    steps: int
    scored_from: int
    seeds: int
    algorithms: tuple[str, ...] = ("cautious_svg", "svg")


COMPARED = ("svg", "second_order_svg", "second_order_norm")
ALL = ("cautious_svg", *COMPARED)
VARIANTS = {
    "second_order_norm": "second_order_svg model_loss.form=norm fitter.plain_share=0.1 "
    "sampler=uniform"
}
SMALL = "env.svg.hidden=[64,64,64] env.distractors=15"
TASKS = {
    "hopper": Task("Hopper", "env=hopper eval_episodes=2", 30_000, 20_000, 5, ALL),
    "walker2d": Task("Walker2d", "env=walker2d", 25_000, 25_000, 3),
    "half_cheetah": Task("HalfCheetah", "env=half_cheetah", 25_000, 25_000, 3),
    "ant": Task("Ant", "env=ant", 30_000, 30_000, 1, ("cautious_svg",)),
    "humanoid": Task("Humanoid", "env=humanoid", 25_000, 25_000, 1, ("cautious_svg",)),
    "hopper_small": Task("Hopper, small model", f"env=hopper {SMALL}", 30_000, 20_000, 5, COMPARED),
}
# Lower seeds played a part in the design.
FIRST_SEEDS = {"svg": 11, "second_order_svg": 11, "second_order_norm": 12, "cautious_svg": 51}
LATER_FIRST_SEEDS = {("half_cheetah", "cautious_svg"): 54}
KEYS = ["env", "algorithm", "seed"]


def planned() -> Iterator[tuple[str, str, int]]:
    for env, task in TASKS.items():
        for algorithm in task.algorithms:
            first = LATER_FIRST_SEEDS.get((env, algorithm), FIRST_SEEDS[algorithm])
            for seed in range(first, first + task.seeds):
                yield env, algorithm, seed


def record(env: str, algorithm: str, seed: int) -> None:
    device = studies.device()
    method = VARIANTS.get(algorithm, algorithm)
    chosen = f"algorithm={method} seed={seed} steps={TASKS[env].steps} device={device}"
    run = studies.trained(f"svg/{env}/{algorithm}-{seed}", TASKS[env].overrides, chosen)
    curve = run.curve("eval/return")
    labels = {"env": env, "algorithm": algorithm, "seed": seed, "device": device}
    points = zip(curve.steps, curve.values, strict=True)
    rows = [labels | {"env_step": int(step), "return": value} for step, value in points]
    studies.store("svg", rows, [*KEYS, "env_step"])


def summary(curves: pd.DataFrame) -> Iterator[studies.Row]:
    for (env, algorithm), points in curves.groupby(KEYS[:2]):
        scores = points[points.env_step >= TASKS[env].scored_from].groupby("seed")["return"].mean()
        each = ", ".join(f"{score:.0f}" for score in scores)
        yield {"task": env, "algorithm": algorithm, "score": studies.interval(scores), "each": each}


def draw(curves: pd.DataFrame) -> None:
    titles = {env: task.title for env, task in TASKS.items() if env in set(curves.env)}
    curves = curves.assign(method=curves.algorithm, env=curves.env.map(titles))
    curves = pd.concat([curves, studies.published("DHMBPO", "MBPO")])
    colors = {method: f"C{index}" for index, method in enumerate(curves.method.unique())}
    figure = Figure(figsize=(3 * len(titles), 3.2), layout="constrained")
    panels, lines = figure.subplots(1, len(titles), squeeze=False)[0], {}
    for axes, (env, title) in zip(panels, titles.items(), strict=True):
        shown = curves[(curves.env == title) & (curves.env_step <= TASKS[env].steps)]
        for method, points in shown.groupby("method"):
            returns = points.groupby(points.env_step / 1000)["return"]
            lines[method] = studies.plot_seeds(axes, returns, colors[method])
        axes.set(title=title, xlabel="thousand real steps", xlim=(0, None))
    panels[0].set_ylabel("return")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines))
    figure.savefig(studies.FIGURES / "svg.png", dpi=110)


def main(*only: str) -> None:
    for run in studies.missing("svg", KEYS, planned(), only):
        record(*run)
    print(studies.markdown(summary(studies.stored("svg"))))
    draw(studies.stored("svg"))


if __name__ == "__main__":
    main(*sys.argv[1:])
