"""Does the default algorithm learn on tasks that played no part in choosing its settings?

`python experiments/learning.py [CHECK]` makes the runs that results/learning.csv lacks.
"""

import sys

import studies

SEED = studies.SEEDS[0]
# The check, the task and the steps.
PLANNED = [
    ("gym", "env=gym env.id=Pendulum-v1", 3000),
    ("gym", "env=gym env.id=awkward_tasks:LargeReach-v0", 5000),
    ("gym", "env=gym env.id=awkward_tasks:SmallReach-v0", 2000),
    ("gym", "env=gym env.id=awkward_tasks:CliffReach-v0", 2000),
    ("hopper", "env=hopper", 25_000),
    *(("first_refit", f"env={e}", 5020) for e in ("walker2d", "half_cheetah", "ant", "humanoid")),
    ("first_refit", "env=inverted_double_pendulum", 520),
]
KEYS = ["check", "overrides", "steps"]


def main(*only: str) -> None:
    for check, task, steps in studies.missing("learning", KEYS, PLANNED, only):
        run = studies.trained(f"learning/{task.split('=')[-1]}", task, f"seed={SEED} steps={steps}")
        row = {"check": check, "overrides": task, "steps": steps, "seed": SEED}
        studies.store("learning", [row | {"return": run.last("eval/return")}], KEYS)


if __name__ == "__main__":
    main(*sys.argv[1:])
