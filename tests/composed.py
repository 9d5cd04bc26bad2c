"""Tasks, agents and runs from the shipped configs, in process."""

from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

from mbrl.cli.build import build_agent, build_task
from mbrl.cli.checks import TRAINING_RULES, check
from mbrl.training.loop import Trainer


def config_of(overrides):
    with initialize_config_module("mbrl.conf"):
        config = OmegaConf.to_container(compose("train", overrides.split()), resolve=True)
    check(config, TRAINING_RULES)
    return config


def task_of(overrides):
    return build_task(config_of(overrides)["env"])


def trainer_of(overrides, **options):
    config = config_of(overrides)
    tasks = [build_task(config["env"]) for _ in range(2)]
    keys = ("steps", "warmup_steps", "seed", "eval_every", "eval_episodes")
    settings = {key: config[key] for key in keys}
    return Trainer(build_agent(config, tasks[0]), *tasks, progress=False, **settings | options)
