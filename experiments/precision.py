"""Does bf16 cost any quality? Fits and whole runs in both precisions, paired by seed.

    python experiments/precision.py            # all that results/precision.csv lacks
    python experiments/precision.py moisture   # some tasks

On a processor without bf16 its rounding is emulated, and the table says so.
"""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import product

import emulated_bf16
import losses
import pandas as pd
import paper
import studies
import torch

from mbrl.data import Transitions
from mbrl.dynamics import Ensemble, Fitter
from mbrl.dynamics.scores import model_errors
from mbrl.losses import mle
from mbrl.nn import Runtime

NATIVE = torch.cpu._is_avx512_bf16_supported()
RUNS = {"moisture": "second_order", "inverted_pendulum": "mbpo"}
PRECISIONS = ("fp32", "bf16")
KEYS = ["task", "precision", "seed"]


def fit(precision: str, seed: int) -> studies.Row:
    """One net of the default size on the losses' Hopper data, and its errors on a test split."""
    data, _ = losses.source()
    torch.manual_seed(seed)
    runtime, size = Runtime(precision=precision), data.state.shape[1]
    model = Ensemble(size, data.action.shape[1], runtime, members=1, elites=1)
    test, rows = data.pack()[torch.randperm(len(data.state))].tensor_split([losses.TEST])
    model.observe(Transitions.unpack(rows, size))
    fitter = Fitter(model, mle, runtime, patience=None, max_epochs=50)
    with nullcontext() if NATIVE else emulated_bf16.emulation():
        fitter.fit(rows, torch.arange(losses.VALIDATION))
        errors = model_errors(model, Transitions.unpack(test, size), None)
    return {f"model_{name}": float(errors[f"model/{name}"]) for name in ("mae", "rmse")}


def train(task: str, precision: str, seed: int) -> studies.Row:
    """The runs in this processor's default precision are those of the paper's comparison."""
    if (precision == "bf16") == NATIVE:
        run = paper.trained(task, RUNS[task], seed)
    else:
        name, module = f"precision/{task}-{precision}-{seed}", "mbrl" if NATIVE else "emulated_bf16"
        overrides = paper.overrides(task, RUNS[task], seed)
        run = studies.trained(name, overrides, f"precision={precision}", module=module)
    scores = {"mae": run.last("eval/mae"), "mean_return": run.curve("eval/return").values.mean()}
    return scores | {"model_mae": run.last("model/mae")}


def summary(table: pd.DataFrame) -> Iterator[studies.Row]:
    for task, runs in table.groupby("task"):
        runs = runs.drop(columns="task").dropna(axis=1, how="all").set_index(KEYS[1:])
        for name in runs.columns.drop("emulated"):
            values = runs[name].unstack(0).reindex(columns=PRECISIONS)
            row = {"task": task, "measure": name, "emulated": runs.emulated.any()}
            row |= {precision: studies.interval(values[precision]) for precision in PRECISIONS}
            yield row | {"change, %": studies.interval(100 * (values.bf16 / values.fp32 - 1), 2)}


def main(*only: str) -> None:
    torch.set_num_threads(1)
    planned = [
        *product(["hopper_data"], PRECISIONS, losses.SEEDS),
        *product(RUNS, PRECISIONS, studies.SEEDS),
    ]
    for task, precision, seed in studies.missing("precision", KEYS, planned, only):
        scores = train(task, precision, seed) if task in RUNS else fit(precision, seed)
        labels = {"task": task, "precision": precision, "seed": seed}
        emulated = precision == "bf16" and not NATIVE
        studies.store("precision", [labels | {"emulated": emulated} | scores], KEYS)
    print(studies.markdown(summary(studies.stored("precision"))))


if __name__ == "__main__":
    main(*sys.argv[1:])
