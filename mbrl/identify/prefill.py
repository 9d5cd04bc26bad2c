"""A fit's cleaned log as experience for a task's agent."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mbrl.data import Experience
from mbrl.envs.task import Task
from mbrl.envs.wrappers import History
from mbrl.errors import InputError
from mbrl.identify.log import Log
from mbrl.identify.simulator import FittedPlant
from mbrl.identify.storage import load_fit

_CHUNK = 20_000
# Actions that were stored in single precision may pass their bounds by this share.
_ROUNDING = 1e-5


class LoggedExperience(Sequence[Experience]):
    """One array for each field of `Experience`, so that a long log stays compact."""

    def __init__(self, *fields: np.ndarray) -> None:
        self.fields = fields

    def __len__(self) -> int:
        return len(self.fields[0])

    def __getitem__(self, index: Any) -> Any:
        step = [field[index] for field in self.fields]
        if isinstance(index, slice):
            return LoggedExperience(*step)
        return Experience(*step[:3], *(value.item() for value in step[3:]))


def logged_experience(path: str | Path, task: Task) -> Sequence[Experience]:
    """The transitions in a folder written by mbrl-fit, as `task` would give them.

    A fitted plant gives them its own rewards. Any other task needs a log that has rewards, and
    whose states, then disturbances, are the task's observation.
    """
    _, log = load_fit(path)
    plant = task.env.unwrapped
    try:
        if isinstance(plant, FittedPlant):
            rows, before, actions, after, rewards = _for_fitted_plant(log, plant)
        else:
            rows, before, actions, after, rewards = _for_any_task(log, task)
        ends = np.r_[np.diff(rows) > 1, True]
        if isinstance(task.env, History):
            before, after = _with_history(task.env, before, actions, after, ends)
        if before.shape[1] != task.state_size:
            raise InputError(
                f"it gives {before.shape[1]} observations, and the task has {task.state_size}"
            )
    except InputError as error:
        raise InputError(f"the log in {path} cannot prefill this task: {error}") from error
    spans = np.where(task.high > task.low, task.high - task.low, 1)
    scaled = np.clip(2 * (actions - task.low) / spans - 1, -1, 1)
    terminated = np.zeros(len(rows), bool) if log.terminated is None else log.terminated[rows]
    return LoggedExperience(before, scaled, after, rewards, terminated, ends & ~terminated)


def _for_any_task(log: Log, task: Task) -> tuple[np.ndarray, ...]:
    rows = log.transitions()
    actions = log.values[rows, log.action_columns]
    if actions.shape[1] != task.action_size:
        raise InputError(f"it has {actions.shape[1]} actions, and the task has {task.action_size}")
    slack = _ROUNDING * (task.high - task.low)
    outside = ((actions < task.low - slack) | (actions > task.high + slack)).any(0)
    if outside.any():
        at = outside.argmax()
        raise InputError(
            f"{log.actions[at]!r} runs from {actions[:, at].min():g} to {actions[:, at].max():g}, "
            f"and the task allows {task.low[at]:g} to {task.high[at]:g}"
        )
    if log.rewards is None:
        raise InputError(
            "it has no rewards, and only env=fitted can work them out from a set point. Add the "
            "task's reward to the table, and name that column to mbrl-fit with reward=."
        )
    observed = np.delete(log.values, log.action_columns, axis=1)
    return rows, observed[rows], actions, observed[rows + 1], log.rewards[rows]


def _for_fitted_plant(log: Log, plant: FittedPlant) -> tuple[np.ndarray, ...]:
    """Steps with an action beyond the plant's limits are left out."""
    if (log.states, log.actions, log.names) != (
        plant.log.states,
        plant.log.actions,
        plant.log.names,
    ):
        raise InputError(f"its columns are {log.names}, and the model's are {plant.log.names}")
    if not np.isclose(log.sample_time, plant.dt, rtol=0.05):
        raise InputError(f"its sample time is {log.sample_time:g}, and the model's is {plant.dt:g}")
    rows, model = log.transitions(plant.history), plant.model
    positions = log.values[:, log.action_columns]
    actions = positions[rows] - positions[rows - 1] if plant.incremental else positions[rows]
    space = plant.action_space
    slack = _ROUNDING * (space.high - space.low)
    allowed = (space.low - slack <= actions) & (actions <= space.high + slack)
    allowed = (allowed & (plant.low <= positions[rows]) & (positions[rows] <= plant.high)).all(1)
    if not allowed.any():
        raise InputError("none of its steps has a whole history and actions within the limits")
    rows, parts = rows[allowed], []
    for chunk in np.split(rows, range(_CHUNK, len(rows), _CHUNK)):
        windows = log.windows(chunk + 1, plant.history + 1)
        changes = model.changes(model.features(windows[:, -1 - model.history : -1]))
        rewards = plant.reward(windows[:, -1], plant.excess_disagreement(changes))
        parts.append((plant.observation(windows[:, :-1]), plant.observation(windows), rewards))
    before, after, rewards = map(np.concatenate, zip(*parts, strict=True))
    return rows, before, actions[allowed], after, rewards


def _with_history(
    env: History, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    window = copy.copy(env.window)
    pairs = []
    for step, starts in enumerate(np.r_[True, ends[:-1]]):
        first = window.reset(before[step]) if starts else window.values
        pairs.append((first, window.push(actions[step], after[step])))
    return np.array([pair[0] for pair in pairs]), np.array([pair[1] for pair in pairs])
