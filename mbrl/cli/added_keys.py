"""Reading a stored config that lacks the keys which later releases added.

A new key's default in conf/train.yaml, or else in its constructor, must be the behaviour from
before the key existed. A group's file may then give it another value.
"""

import copy
import pkgutil
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, reduce
from importlib import resources
from typing import Any

from omegaconf import OmegaConf

from mbrl.cli.command import Config
from mbrl.cli.signatures import signature
from mbrl.training.run_folder import flatten

# The nodes that have no `_target_`.
_TARGETS = {"model": "mbrl.dynamics.Ensemble", "fitter": "mbrl.dynamics.Fitter"}


def implied_values(stored: Config, keys: Collection[str]) -> Config:
    """What was in effect for those of `keys` that `stored` lacks, where known. All are dotted."""
    implied = {}
    for key in set(keys) - stored.keys():
        node, _, name = key.rpartition(".")
        if node in stored:  # The whole node is null.
            continue
        if key in _base():
            value = _base()[key]
            is_link = isinstance(value, str) and value.startswith("${")
            implied[key] = stored.get(value[2:-1]) if is_link else value
        elif name in (defaults := _constructor_defaults(_target(stored, node))):
            implied[key] = defaults[name]
    return implied


def with_added_keys(stored: Config) -> Config:
    """A nested config with every key of conf/train.yaml. Constructors fill in their own."""
    config = copy.deepcopy(stored)
    for key, value in implied_values(flatten(stored), _base()).items():
        *path, name = key.split(".")
        reduce(lambda node, part: node.setdefault(part, {}), path, config).setdefault(name, value)
    return config


def align_releases(configs: Sequence[Config]) -> None:
    """Give dotted configs the keys that others have for the same part, so equal runs look equal."""
    configs = [config for config in configs if "algorithm.name" in config]
    keys: dict[tuple[str, str], set[str]] = defaultdict(set)
    for config in configs:
        for node in _nodes(config):
            keys[node].update(key for key in config if key.rpartition(".")[0] == node[0])
    in_base = _base().keys() & {key for config in configs for key in config}
    for config in configs:
        config |= implied_values(config, in_base.union(*map(keys.__getitem__, _nodes(config))))


def _nodes(config: Config) -> list[tuple[str, str]]:
    names = {key.rpartition(".")[0] for key in config}
    return [(name, target) for name in names if (target := _target(config, name))]


def _target(config: Config, node: str) -> str:
    return str(config.get(f"{node}._target_", _TARGETS.get(node, "")))


@cache
def _base() -> Config:
    with (resources.files("mbrl.conf") / "train.yaml").open() as file:
        base: Any = OmegaConf.to_container(OmegaConf.load(file))
    return flatten({key: base[key] for key in base if key not in ("defaults", "hydra")})


@cache
def _constructor_defaults(path: str) -> Config:
    """Only of this package's own parts: reading a run imports nothing that it names."""
    defaults = {}
    if path.startswith("mbrl.") and "__" not in path:
        with suppress(ImportError, AttributeError, ValueError):
            target = pkgutil.resolve_name(path)
            # A subclass may pass its other arguments on to its parents.
            for each in reversed(getattr(target, "__mro__", [target])):
                for name, parameter in signature(each).parameters.items():
                    if (value := parameter.default) is not parameter.empty:
                        defaults[name] = list(value) if isinstance(value, tuple) else value
    return defaults
