from pathlib import Path

import pytest
from composed import config_of

from mbrl.analysis.groups import group_runs
from mbrl.analysis.runs import Run
from mbrl.training.run_folder import flatten


def groups_of(*overrides):
    runs = [Run(Path(), text, flatten(config_of(text)), {}, True) for text in overrides]
    return [(group.task, group.label, len(group.runs)) for group in group_runs(runs)]


@pytest.mark.parametrize(
    ("overrides", "labels"),
    [
        (["algorithm=sac", "algorithm=mbpo", ""], ["mbpo", "sac", "second_order"]),
        (
            ["model_loss=mle", "model_loss=vagram"],
            ["model_loss=mle", "model_loss=vagram"],
        ),
        (
            ["algorithm=sac", "sampler.beta=10", "sampler.beta=2"],
            ["sac", "second_order, sampler.beta=2", "second_order, sampler.beta=10"],
        ),
        (
            ["env.dyna.updates_per_step=3", ""],
            ["updates_per_step=3", "updates_per_step=10"],
        ),
        (["env.history=2", ""], ["env.history=0", "env.history=2"]),
        (["steps=7", "steps=9"], ["steps=7", "steps=9"]),
    ],
)
def test_labels_name_what_was_overridden(overrides, labels):
    assert groups_of(*overrides) == [("inverted_pendulum", label, 1) for label in labels]


def test_bookkeeping_and_the_spelling_of_numbers_split_no_group():
    others = "seed=2 run_dir=b log_every=7 checkpoint_every=9 logger=wandb sampler.beta=1.0"
    assert groups_of("sampler.beta=1", others) == [("inverted_pendulum", "second_order", 2)]


def test_a_task_s_values_for_other_algorithms_split_no_group():
    others = "seed=2 env.svg.max_epochs=7 env.pets.warmup_steps=9"
    assert groups_of("", others) == [("inverted_pendulum", "second_order", 2)]


def test_a_method_keeps_its_label_across_tasks_that_tune_it():
    overrides = [
        f"env={env} algorithm={name}" for env in ("ant", "hopper") for name in ("sac", "mbpo")
    ]
    assert [group[:2] for group in groups_of(*overrides)] == [
        (env, name) for env in ("ant", "hopper") for name in ("mbpo", "sac")
    ]


def test_other_losses_on_other_tasks_are_other_methods():
    groups = groups_of("env=ant model_loss=mle", "env=hopper model_loss=vaml")
    assert groups[0][1] != groups[1][1]


def test_a_changed_task_is_another_task():
    groups = groups_of("env=penicillin", "env=penicillin env.reward=tracking")
    assert [task for task, _, _ in groups] == [
        "penicillin, env.reward=monotone",
        "penicillin, env.reward=tracking",
    ]
