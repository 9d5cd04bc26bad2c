"""The model losses alone: each fits the same stored Hopper data under the same frozen V.

    python experiments/losses.py               # every cell that results/losses.csv lacks
    python experiments/losses.py 2x32 15       # one model size and number of distractors

A seed fixes the split of the data, the initial weights and the batches, so losses are paired.
"""

import sys
import time
from collections.abc import Iterator
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
import studies
import torch
from torch import Tensor

from mbrl import losses
from mbrl.cli.added_keys import with_added_keys
from mbrl.cli.build import build_task
from mbrl.cli.trained import load_agent
from mbrl.data import Transitions
from mbrl.dynamics import Ensemble, Fitter
from mbrl.dynamics.scores import model_errors
from mbrl.envs.cartpole import CartPole
from mbrl.envs.rules import never
from mbrl.envs.wrappers import Distractors
from mbrl.nn import Runtime
from mbrl.training.run_folder import read_config
from mbrl.value import Value, ValueFunction, gradient_and_hvp


def clipped_second_order(
    prediction: losses.Prediction, next_state: Tensor, value: ValueFunction
) -> Tensor:
    """The curvature may change each slope by no more than its own size."""
    error = prediction.next_state - next_state
    slope, curvature = gradient_and_hvp(value, next_state, error)
    correction = (0.5 * curvature).clamp(-slope.abs(), slope.abs())
    return (error * (slope + correction)).square().sum(-1)


SOURCE = "algorithm=second_order env=hopper seed=11 steps=25000"
SIZES = {"2x32": (32, 32), "3x128": (128, 128, 128)}
DISTRACTORS = (0, 15)
LOSSES = {"mle": losses.mle, "mse": losses.mse, "vaml": losses.vaml} | {
    f"{loss.__name__} {form}": partial(loss, form=form)
    for form in ("taylor", "bound", "norm")
    for loss in (losses.vagram, losses.second_order)
}
# Why does the second-order term hurt? These are tried in one cell.
REMEDY_CELL = ("2x32", 15)
REMEDIES = {
    "second_order bound, clipped": clipped_second_order,
    "vagram bound, warm": losses.vagram,
    "second_order bound, warm": losses.second_order,
}
SEEDS = range(11, 21)
EPOCHS, WARM_EPOCHS, CHECK_EVERY, VALIDATION, TEST = 150, 20, 5, 1024, 2048
# A fit has converged when its value error is within this factor of its last.
CONVERGED = 1.1
KEYS = ["model", "distractors", "loss", "seed"]


class TaskValue(Value):
    """The source's V, which reads the task's own dimensions alone."""

    smooth = True

    def __init__(self, value: Value, size: int) -> None:
        super().__init__()
        self.value, self.size, self.updates = value, size, 1

    def forward(self, states: Tensor) -> Tensor:
        return self.value(states[..., : self.size])


@cache
def source() -> tuple[Transitions, TaskValue]:
    """The real steps and the last V of one run."""
    folder = studies.trained("learning/hopper", SOURCE).path
    config = with_added_keys(read_config(folder))
    task = build_task(config["env"])
    agent = load_agent(folder, config, task)
    size = task.state_size
    return Transitions.unpack(agent.buffer.rows, size), TaskValue(agent.value, size)


def with_distractors(data: Transitions, count: int) -> Transitions:
    if not count:
        return data
    system = Distractors(CartPole(), count)
    system.reset(seed=0)
    values = torch.from_numpy(np.array([system.advance() for _ in range(len(data.state) + 1)]))
    return data._replace(
        state=torch.cat([data.state, values[:-1]], 1),
        next_state=torch.cat([data.next_state, values[1:]], 1),
    )


def new_fitter(data: Transitions, value: Value, size: str, loss: str) -> Fitter:
    """One member. With rules for the reward and the ending, the loss is all that it learns from."""
    runtime = Runtime()
    model = Ensemble(
        data.state.shape[1],
        data.action.shape[1],
        runtime,
        members=1,
        elites=1,
        hidden=SIZES[size],
        noise="learned" if loss == "mle" else "none",
        termination_rule=never,
        reward_rule=lambda state, action, next_state: 0 * state[..., 0],
    )
    return Fitter(model, (LOSSES | REMEDIES)[loss], runtime, value)


def fit(fitter: Fitter, data: Transitions, value: TaskValue, warm: bool) -> studies.Row:
    """Test errors of the weights with the least validation loss.

    A `warm` fit starts from some epochs of `mse`, much as a run's first fit ignores V.
    """
    model, shuffled = fitter.model, data.pack()[torch.randperm(len(data.state))]
    test, rows = Transitions.unpack(shuffled[:TEST], model.state_size), shuffled[TEST:]
    training = Transitions.unpack(rows[VALIDATION:], model.state_size)
    model.observe(training)
    if warm:
        plain = Fitter(model, losses.mse, Runtime(compile=False))
        for _ in range(WARM_EPOCHS):
            plain.train_epoch(rows, torch.arange(VALIDATION))
    fitter.objective.calibrate(training.next_state[:VALIDATION])
    least, history, durations = torch.inf, [], []
    for _ in range(EPOCHS // CHECK_EVERY):
        began = time.process_time()
        for _ in range(CHECK_EVERY):
            fitter.train_epoch(rows, torch.arange(VALIDATION))
        durations.append(time.process_time() - began)
        if (score := fitter.validate(rows[:VALIDATION])) < least:
            least, best = score, errors(model, test, value)
        history.append(best["value_error"])
    checks = 1 + next(i for i, error in enumerate(history) if error <= CONVERGED * history[-1])
    # The median leaves out compilation.
    return best | {"epochs": checks * CHECK_EVERY, "seconds": checks * np.median(durations)}


@torch.no_grad()
def errors(model: Ensemble, test: Transitions, value: TaskValue) -> dict[str, float]:
    """The plain error is over the task's own dimensions."""
    predicted, _ = model.decode(test.state, model(test.state, test.action).mean)
    scores = model_errors(model, test, value)
    return {
        "value_error": float(scores["model/value_error"]),
        "value_rmse": float((value(predicted) - value(test.next_state)).square().mean().sqrt()),
        "mae": float((predicted - test.next_state)[..., : value.size].abs().mean()),
        "second_order_share": float(scores["model/second_order_share"]),
    }


def cell(data: Transitions, value: TaskValue, size: str, loss: str) -> Iterator[studies.Row]:
    # One fitter takes on each seed's weights, so that it compiles once.
    fitter = new_fitter(data, value, size, loss)
    for seed in SEEDS:
        torch.manual_seed(seed)
        fitter.load_state_dict(new_fitter(data, value, size, loss).state_dict())
        torch.manual_seed(seed)
        yield {"seed": seed} | fit(fitter, data, value, warm=loss.endswith("warm"))


def summary(table: pd.DataFrame) -> Iterator[studies.Row]:
    for (size, count), runs in table.groupby(["model", "distractors"]):
        runs = runs.set_index(["loss", "seed"])
        error = runs.value_error
        for loss in sorted(runs.index.unique("loss"), key=list(LOSSES | REMEDIES).index):
            row = {"model": size, "distractors": count, "loss": loss}
            row |= {key: studies.interval(runs[key][loss]) for key in runs if key not in KEYS}
            first_order = loss.replace("second_order", "vagram").removesuffix(", clipped")
            for name, base in (("mle", "mle"), ("vagram", first_order)):
                if base != loss and base in error:
                    row[f"% over {name}"] = studies.interval(100 * (error[loss] / error[base] - 1))
            yield row


def main(*only: str) -> None:
    torch.set_num_threads(1)
    planned = [*product(SIZES, DISTRACTORS, LOSSES), *((*REMEDY_CELL, name) for name in REMEDIES)]
    for size, count, loss in studies.missing("losses", KEYS[:3], planned, only):
        data, value = source()
        labels = {"model": size, "distractors": count, "loss": loss}
        rows = cell(with_distractors(data, count), value, size, loss)
        studies.store("losses", [labels | row for row in rows], KEYS)
    print(studies.markdown(summary(studies.stored("losses"))))


if __name__ == "__main__":
    main(*sys.argv[1:])
