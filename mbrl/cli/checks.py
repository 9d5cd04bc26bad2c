"""Refusing nonsensical settings before anything slow is imported."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from mbrl.errors import InputError
from mbrl.training.run_folder import flatten

Rule = tuple[str, Callable[[Any], bool]]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def whole(least: int, most: float = math.inf) -> Rule:
    limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    return f"a whole number {limits}", lambda value: type(value) is int and least <= value <= most


def number(wanted: str, test: Callable[[float], bool]) -> Rule:
    return f"a number {wanted}".strip(), lambda value: _is_number(value) and test(value)


def one_of(*choices: str) -> Rule:
    return f"one of {', '.join(choices)}", lambda value: value in choices


def optional(rule: Rule) -> Rule:
    return f"{rule[0]}, or null", lambda value: value is None or rule[1](value)


def list_of(rule: Rule) -> Rule:
    def test(values: Any) -> bool:
        return isinstance(values, list) and all(map(rule[1], values))

    return f"a list, each item {rule[0]}", test


def one_or_more(rule: Rule) -> Rule:
    many = list_of(rule)[1]
    return f"{rule[0]}, or a list of them", lambda value: rule[1](value) or many(value)


def for_keys(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


ANY_NUMBER = number("", lambda value: True)
POSITIVE = number("above 0", lambda value: value > 0)
NOT_NEGATIVE = number("of at least 0", lambda value: value >= 0)
SHARE = number("from 0 to 1", lambda value: 0 <= value <= 1)
BELOW_ONE = number("from 0 to below 1", lambda value: 0 <= value < 1)
FLAG: Rule = "true or false", lambda value: isinstance(value, bool)
RISING: Rule = (
    "two rising steps, such as [20000,100000]",
    lambda value: list_of(whole(0))[1](value) and len(value) == 2 and value[0] < value[1],
)
SEED = whole(0, 2**63 - 1)

# By a key's last part, which means the same wherever it stands.
TRAINING_RULES: dict[str, Rule] = {
    **for_keys(
        "steps updates_per_step eval_every eval_episodes log_every checkpoint_every "
        "batch_size members elites refit_every rollouts_per_step rollout_length epoch_batches "
        "max_epochs first_fit_factor validation_size update_every horizon start_every start_count "
        "start_length start_capacity particles iterations test_steps",
        whole(1),
    ),
    **for_keys("warmup_steps ramp_steps first_updates critic_updates", whole(0)),
    **for_keys("patience final_rollout_length max_episode_steps proof_memory", optional(whole(1))),
    **for_keys("learning_rate initial_temperature plan_temperature plan_spread", POSITIVE),
    **for_keys(
        "real_share plain_share clip_quantile target_rate average_rate elite_share "
        "kept_share dither",
        SHARE,
    ),
    **for_keys("discount holdout_share plan_momentum noise_correlation", BELOW_ONE),
    **for_keys(
        "compile standardize bootstrap critic_layer_norm incremental derivative decorrelate "
        "linear saturation",
        FLAG,
    ),
    **for_keys("history distractors", whole(0, 1000)),
    **for_keys("weight_decay noise_exponent caution", NOT_NEGATIVE),
    "controlled": optional(one_or_more(whole(0))),
    "set_point": optional(one_or_more(ANY_NUMBER)),
    "tolerance": optional(one_or_more(POSITIVE)),
    "plans": whole(2),
    "plan_decay": number("of at least 1", lambda value: value >= 1),
    "seed": SEED,
    "threads": whole(1, 1024),
    "buffer_size": whole(2),
    "beta": ANY_NUMBER,
    **for_keys("penalty_limit gradient_limit", optional(POSITIVE)),
    "target_entropy": optional(ANY_NUMBER),
    "hidden": list_of(whole(1)),
    **for_keys("rollout_growth caution_growth", RISING),
    "layer_norm": list_of(POSITIVE),
    "dropout": list_of(BELOW_ONE),
    "activation": one_of("relu", "silu", "tanh"),
    "form": one_of("bound", "taylor", "norm"),
    "noise": one_of("learned", "residual", "local", "none"),
    "target": one_of("difference", "state"),
    "precision": one_of("auto", "fp32", "bf16"),
    "device": (
        "cpu, cuda or cuda:N",
        lambda value: bool(re.fullmatch(r"cpu|cuda(:\d+)?", str(value))),
    ),
}


def check(config: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    """Apply `rules` by each key's last part. A user's own arguments are theirs to check."""
    flat = flatten(config)
    for key, value in flat.items():
        parent, _, name = key.rpartition(".")
        own = not str(flat.get(f"{parent}._target_", "mbrl.")).startswith("mbrl.")
        if name in rules and not own and "kwargs" not in parent.split("."):
            wanted, test = rules[name]
            if not test(value):
                raise InputError(f"{key} must be {wanted}, not {value!r}")
