"""Train PETS on cart-pole until an episode lasts all 200 steps: `pets_solve.py OVERRIDE...`.

After each episode, prints the returns so far, those of the random warm-up included.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mbrl.cli.train import main

MOST_EPISODES = 15


class Episodes:
    def __init__(self) -> None:
        self.returns: list[float] = []

    def log(self, row: dict[str, float]) -> None:
        if "train/return" in row:
            self.returns.append(row["train/return"])
            progress = {"returns": self.returns, "cpu_seconds": time.process_time()}
            print(json.dumps(progress), flush=True)
            if self.returns[-1] == 200 or len(self.returns) == MOST_EPISODES:
                sys.exit()


@contextmanager
def logger(folder: object) -> Iterator[Episodes]:
    yield Episodes()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as run_dir:
        fixed = "algorithm=pets env=cartpole log_every=1 eval_every=5000"
        sys.argv[1:1] = [*fixed.split(), "+logger._target_=__main__.logger", f"run_dir={run_dir}"]
        main()
