"""The numbers of a report: which runs count, their scores, and how the groups compare."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mbrl.analysis.groups import Group, group_runs, is_comparable
from mbrl.analysis.runs import Curve, Run
from mbrl.analysis.statistics import (
    Estimate,
    iqm_band,
    probability_of_improvement,
    stratified_iqm,
)
from mbrl.errors import InputError

ENOUGH_SEEDS = 5
ALL_TASKS = "all tasks"
_DEFAULT_PROGRESS = 0.9
# Of mbrl-train, and of mbrl-control with and without a known answer.
_MAIN_METRICS = ("eval/return", "error", "cost")
_MOST_POINTS = 250
_MOST_FOR_ALL_PAIRS = 8


class Band(NamedTuple):
    """The IQM of several runs' curves, with its interval. `seconds` is their median wall time."""

    steps: np.ndarray
    seconds: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def band(curves: Sequence[Curve], seed: int = 0, hold: bool = False) -> Band | None:
    """Over the steps that all the curves cover, so that every point is of the same runs.

    With `hold`, a curve that ends early keeps its last value.
    """
    if not curves or not all(len(curve.steps) for curve in curves):
        return None
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    first, last = max(curve.steps[0] for curve in curves), min(curve.steps[-1] for curve in curves)
    steps = steps[(first <= steps) & ((steps <= last) | hold)]
    if not len(steps):
        return None
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_POINTS)).round().astype(int)]
    seconds = np.median([np.interp(steps, curve.steps, curve.seconds) for curve in curves], 0)
    values = np.array([np.interp(steps, curve.steps, curve.values) for curve in curves])
    return Band(steps, seconds, *iqm_band(values, seed))


@dataclass
class Result:
    """A group's runs: those that count, and those that have not finished."""

    group: Group
    metric: str
    sign: int
    """1 where higher is better, and otherwise -1."""
    seed: int
    runs: list[Run] = field(default_factory=list)
    unfinished: list[Run] = field(default_factory=list)

    @cached_property
    def scores(self) -> np.ndarray:
        return np.array([run.last(self.metric) for run in self.runs])

    @cached_property
    def score(self) -> Estimate:
        return self.final(self.metric)

    def final(self, metric: str) -> Estimate:
        """The IQM of the runs' last values, if each has one."""
        values = np.array([run.last(metric) for run in self.runs])
        if not len(values) or not np.isfinite(values).all():
            return Estimate()
        return Estimate(*iqm_band(values[:, None], self.seed)[:, 0].tolist())

    def band(self, metric: str) -> Band | None:
        # A finished run is shorter than the rest of its group only if it converged sooner.
        return band([run.curve(metric) for run in self.runs], self.seed, hold=True)


class Improvement(NamedTuple):
    task: str
    method: str
    over: str
    probability: Estimate
    fewest_runs: int


class Comparison:
    """Compares runs by their last value of `metric`, or by its value at `at_step`.

    Without a `metric` each task takes its own. `threshold` is one number, or one for each task's
    label. `left_out` has, by name, the reason for each run that does not count.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        metric: str | None = None,
        better: str = "auto",
        threshold: float | Mapping[str, float] | None = None,
        at_step: int | None = None,
        seed: int = 0,
    ) -> None:
        self.at_step, self.seed = at_step, seed
        self.left_out = {
            run.name: "not a run of mbrl-train or mbrl-control"
            for run in runs
            if not is_comparable(run)
        }
        if len(self.left_out) == len(runs):
            raise InputError(f"{runs[0].path} is {self.left_out[runs[0].name]}")
        runs = [run for run in runs if is_comparable(run)]
        metric = metric and _find_metric(runs, metric)

        by_task = defaultdict(list)
        for group in group_runs(runs if at_step is None else [run.until(at_step) for run in runs]):
            by_task[group.task].append(group)
        self.tasks: dict[str, list[Result]] = {}
        for task, groups in by_task.items():
            chosen = metric or _default_metric([run for group in groups for run in group.runs])
            is_gain = chosen.endswith(("return", "reward", "length", "passed", "gap_closed"))
            sign = 1 if better == "higher" or (better == "auto" and is_gain) else -1
            self.tasks[task] = [self._select_runs(group, chosen, sign) for group in groups]
        self.results = [result for results in self.tasks.values() for result in results]
        self.labels = list(dict.fromkeys(result.group.label for result in self.results))
        self.thresholds = self._thresholds(threshold)

    def _select_runs(self, group: Group, metric: str, sign: int) -> Result:
        result = Result(group, metric, sign, self.seed)
        by_seed: dict[str, Run] = {}
        for run in group.runs:
            seed, score = str(run.config.get("seed")), run.last(metric)
            if not run.finished:
                result.unfinished.append(run)
                goal = self.at_step or run.config.get("steps")
                reason = f"unfinished: at step {run.last_step}" + (f" of {goal}" if goal else "")
            elif math.isnan(score):
                reason = f"has no {metric}"
            elif math.isinf(score):
                reason = f"its last {metric} is not finite"
            elif self.at_step and run.curve(metric).steps[-1] != self.at_step:
                reason = f"has no {metric} at step {self.at_step}"
            elif by_seed.setdefault(seed, run) is not run:
                reason = f"the same config and seed as {by_seed[seed].name}"
            else:
                result.runs.append(run)
                continue
            self.left_out[run.name] = reason
        return result

    def ranked(self, task: str) -> list[Result]:
        """The task's groups that have a score, best first."""
        scored = [result for result in self.tasks[task] if result.runs]
        return sorted(scored, key=lambda result: -result.sign * result.score.value)

    def _thresholds(self, given: float | Mapping[str, float] | None) -> dict[str, float]:
        if not isinstance(given, Mapping):
            given = {} if given is None else dict.fromkeys(self.tasks, given)
        thresholds = {task: self._default_threshold(task) for task in self.tasks}
        for name, value in given.items():
            named = [task for task in self.tasks if name in (task, task.partition(", ")[0])]
            if not named:
                raise InputError(f"threshold names {name}; the tasks are {'; '.join(self.tasks)}")
            thresholds |= dict.fromkeys(named, value)
        return thresholds

    def _default_threshold(self, task: str) -> float:
        """Most of the way from the worst group's start to the best group's end."""
        if not (ranked := self.ranked(task)):
            return math.nan
        sign = ranked[0].sign
        starts = [
            np.median([sign * run.curve(result.metric).values[0] for run in result.runs])
            for result in ranked
        ]
        best = sign * ranked[0].score.value
        return sign * float(best - (1 - _DEFAULT_PROGRESS) * max(best - min(starts), 0))

    def time_to_threshold(self, result: Result) -> tuple[int, float, float]:
        """How many runs reached it, and the median step and second: NaN unless most did."""
        moments = np.full((len(result.runs), 2), math.inf)
        for moment, run in zip(moments, result.runs, strict=True):
            steps, seconds, values = run.curve(result.metric)
            reached = result.sign * values >= result.sign * self.thresholds[result.group.task]
            if reached.any():
                moment[:] = steps[reached.argmax()], seconds[reached.argmax()]
        count = int(np.isfinite(moments[:, 0]).sum())
        step, second = np.median(moments, 0) if 2 * count > len(moments) else (math.nan, math.nan)
        return count, float(step), float(second)

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        """One row for each group."""
        rows = []
        for result in self.results:
            scores, runs = result.scores, result.runs
            reached, step, second = self.time_to_threshold(result)
            rows.append(
                {
                    "task": result.group.task,
                    "group": result.group.label,
                    "metric": result.metric,
                    "seeds": len(runs),
                    "unfinished": len(result.unfinished),
                    "steps": max((run.last_step for run in runs), default=None),
                    **dict(zip(("iqm", "iqm_low", "iqm_high"), result.score, strict=True)),
                    "mean": scores.mean() if runs else None,
                    "std": scores.std(ddof=1) if len(runs) > 1 else None,
                    "wall_time": result.final("wall_time").value,
                    "threshold": self.thresholds[result.group.task],
                    "reached": reached,
                    "steps_to_threshold": step,
                    "seconds_to_threshold": second,
                    "note": _note(result),
                }
            )
        return rows

    @cached_property
    def _scores(self) -> dict[str, dict[str, np.ndarray]]:
        """By label and task, with higher better."""
        scores: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for result in self.results:
            if result.runs:
                scores[result.group.label][result.group.task] = result.sign * result.scores
        return dict(scores)

    def across_tasks(self) -> tuple[list[str], dict[str, Estimate]]:
        """The tasks shared by all methods that ran on several, and those methods' IQMs on them.

        Scores go from 0 for a task's worst run to 1 for its best.
        """
        methods = {label: tasks for label, tasks in self._scores.items() if len(tasks) > 1}
        shared = [task for task in self.tasks if all(task in one for one in methods.values())]
        if len(methods) < 2 or len(shared) < 2:
            return [], {}
        strata = defaultdict(list)
        for task in shared:
            pooled = np.concatenate([tasks[task] for tasks in methods.values()])
            for label, tasks in methods.items():
                shifted = tasks[task] - pooled.min()
                strata[label].append(shifted / np.ptp(pooled) if np.ptp(pooled) else shifted + 1)
        return shared, {label: stratified_iqm(strata[label], self.seed) for label in methods}

    def improvements(self, baseline: str | None = None) -> list[Improvement]:
        """Each method over `baseline`; else all pairs, or of many the best over the rest."""
        order = sorted(self._scores, key=self._mean_rank)
        if baseline is not None:
            if baseline not in order:
                raise InputError(
                    f"baseline={baseline} is no group with finished runs. Those are: "
                    + "; ".join(self._scores)
                )
            pairs = [(label, baseline) for label in order if label != baseline]
        else:
            wanted = set()
            for task in self.tasks:
                ranked = [result.group.label for result in self.ranked(task)]
                few = len(ranked) <= _MOST_FOR_ALL_PAIRS
                wanted |= {
                    frozenset(two) for two in combinations(ranked, 2) if few or ranked[0] in two
                }
            pairs = [pair for pair in combinations(order, 2) if frozenset(pair) in wanted]
        return [row for pair in pairs for row in self._improvement(*pair)]

    def _improvement(self, method: str, over: str) -> list[Improvement]:
        ours, theirs = self._scores[method], self._scores[over]
        scopes = {task: [(ours[task], theirs[task])] for task in ours if task in theirs}
        if len(scopes) > 1:
            scopes[ALL_TASKS] = [strata[0] for strata in scopes.values()]
        return [
            Improvement(
                task,
                method,
                over,
                probability_of_improvement(strata, self.seed),
                min(len(side) for pair in strata for side in pair),
            )
            for task, strata in scopes.items()
        ]

    def _mean_rank(self, label: str) -> float:
        rankings = ([one.group.label for one in self.ranked(task)] for task in self._scores[label])
        return float(np.mean([ranking.index(label) / len(ranking) for ranking in rankings]))


def _note(result: Result) -> str:
    counted, unfinished = len(result.runs), len(result.unfinished)
    others = len(result.group.runs) - counted - unfinished
    notes = {
        "no run counts": not counted,
        "too few seeds": 0 < counted < ENOUGH_SEEDS,
        f"{unfinished} unfinished": unfinished,
        f"{others} left out": others,
    }
    return "; ".join(note for note, applies in notes.items() if applies)


def _logged(runs: Iterable[Run]) -> list[str]:
    keys = dict.fromkeys(key for run in runs for key in run.metrics)
    return [key for key in keys if key not in ("env_step", "wall_time")]


def _find_metric(runs: Sequence[Run], asked: str) -> str:
    logged = _logged(runs)
    for metric in (asked, f"eval/{asked}"):
        if metric in logged:
            return metric
    raise InputError(f"no run logged {asked}. They logged: {', '.join(logged) or 'nothing'}")


def _default_metric(runs: Sequence[Run]) -> str:
    logged = _logged(runs)
    if "env.name" in runs[0].config or not logged:
        return _MAIN_METRICS[0]
    return next((metric for metric in _MAIN_METRICS if metric in logged), logged[0])
