"""Sorting runs into groups that differ by seed alone, and naming the groups."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mbrl.analysis.runs import Run
from mbrl.training.run_folder import BOOKKEEPING, TASK_PRESETS

_TASKS = ("env", "problem")
_METHODS = ("algorithm.name", "method.name")
# What an agent is told of a task, or how it sees it. The score means the same with or without.
_AGENT_SIDE = re.compile(r"env\.(history|termination_rule|reward_rule|(?!kwargs\.)\w+\.)")

Settings = dict[str, str]


@dataclass
class Group:
    """One method's runs on one task. A method has the same label on every task."""

    task_settings: Settings
    settings: Settings
    task: str = ""
    label: str = ""
    runs: list[Run] = field(default_factory=list)


def group_runs(runs: Iterable[Run]) -> list[Group]:
    """Groups in the order of their tasks and labels."""
    found: dict[Hashable, Group] = {}
    for run in runs:
        group = Group(*_split_settings(run.config))
        key = (_frozen(group.task_settings), _frozen(group.settings))
        found.setdefault(key, group).runs.append(run)
    groups = list(found.values())

    tasks = _labels([group.task_settings for group in groups], [0] * len(groups), _is_task_name)
    methods = _labels([group.settings for group in groups], tasks, _METHODS.__contains__)
    titles, _, details = zip(*(label.partition(", ") for label in methods), strict=True)
    if len(set(titles)) == 1 and all(details):
        methods = list(details)
    for group, task, label in zip(groups, tasks, methods, strict=True):
        group.task, group.label = task, label
    return sorted(groups, key=lambda group: (_natural(group.task), _natural(group.label)))


def is_comparable(run: Run) -> bool:
    """Whether the run is of a method on a task, as those of mbrl-train and mbrl-control are."""
    return any(map(_is_task_name, run.config))


def differing_keys(settings: Sequence[Settings]) -> list[str]:
    """The keys that have more than one value, among the settings that have them."""
    values = defaultdict(set)
    for one in settings:
        for key, value in one.items():
            values[key].add(value)
    return sorted(
        (key for key in values if len(values[key]) > 1 and not key.endswith("._target_")),
        key=_preference,
    )


def _split_settings(config: dict[str, Any]) -> tuple[Settings, Settings]:
    task: Settings = {}
    method: Settings = {}
    for key, value in config.items():
        first = key.partition(".")[0]
        if first not in ("seed", *BOOKKEEPING) and not key.startswith(TASK_PRESETS):
            is_task = first in _TASKS and not _AGENT_SIDE.match(key)
            (task if is_task else method)[key] = _text(value)
    return task, method


def _text(value: Any) -> str:
    """As it would be typed in an override, so that 1 and 1.0 are one setting."""
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _labels(
    settings: Sequence[Settings], scopes: Sequence[Hashable], is_title: Callable[[str], bool]
) -> list[str]:
    """A title, and the fewest keys that tell apart the settings with that title in one scope.

    Choices of a config group (`name` keys) are told apart across scopes too. Other values are not:
    a method may be tuned to each task.
    """
    titles = [next((one[key] for key in one if is_title(key)), "") for one in settings]
    labels = list(titles)
    for title in set(titles):
        places = [place for place, other in enumerate(titles) if other == title]
        rivals = [settings[place] for place in places]
        names = [{key: one[key] for key in one if key.endswith(".name")} for one in rivals]
        keys = _separating_keys(names, [0] * len(names), [])
        keys = _separating_keys(rivals, [scopes[place] for place in places], keys)
        for place, one in zip(places, rivals, strict=True):
            parts = [f"{key.removesuffix('.name')}={one[key]}" for key in keys if key in one]
            labels[place] = ", ".join(filter(None, [title, *parts]))
    return labels


def _separating_keys(
    settings: Sequence[Settings], scopes: Sequence[Hashable], given: list[str]
) -> list[str]:
    """`given` and, greedily, more keys until they tell apart all the settings in each scope."""

    def kinds(keys: Sequence[str]) -> int:
        pairs = zip(scopes, settings, strict=True)
        return len({(scope, *map(one.get, keys)) for scope, one in pairs})

    everything = sorted({key for one in settings for key in one}, key=_preference)
    candidates = [key for key in everything if kinds([key]) > kinds([])]
    keys, wanted = list(given), kinds(candidates)
    while kinds(keys) < wanted:
        keys.append(max(candidates, key=lambda key: kinds([*keys, key])))
    for key in reversed(keys[len(given) :]):
        if kinds([other for other in keys if other != key]) == wanted:
            keys.remove(key)
    return sorted(keys, key=_preference)


def _preference(key: str) -> tuple[bool, bool, int, str]:
    """Of keys that change together, the one a user most likely typed comes first."""
    return not key.endswith(".name"), key.endswith("._target_"), key.count("."), key


def _is_task_name(key: str) -> bool:
    return key in (f"{task}.name" for task in _TASKS)


def _frozen(settings: Settings) -> Hashable:
    return frozenset(settings.items())


def _natural(text: str) -> list[Any]:
    """Sorts beta=2 before beta=10."""
    parts = re.split(r"(?<==)(-?\d+\.?\d*(?:e[-+]?\d+)?)", text)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]
