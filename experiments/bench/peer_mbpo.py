"""mbrl-lib's own MBPO loop, in its own environment.

`peer_mbpo.py solve SEED` runs its shipped InvertedPendulum config until an evaluation scores 1000.
`peer_mbpo.py steps` runs Hopper with the nets and update counts of ours, 250 steps a turn.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import mbrl.algorithms.mbpo as mbpo
import mbrl.env.termination_fns as termination_fns
import mbrl.models
import numpy as np
import torch
from omegaconf import DictConfig, OmegaConf
from turns import Turns


def shipped_config(overrides: str, seed: int) -> DictConfig:
    """Compose the peer's config files by hand: its wheel lacks the main one."""
    conf = Path(mbpo.__file__).parents[1] / "examples" / "conf"
    config = OmegaConf.create(
        {
            "seed": seed,
            "device": "cpu",
            "log_frequency_agent": 1000,
            "algorithm": OmegaConf.load(conf / "algorithm" / "mbpo.yaml"),
            "dynamics_model": OmegaConf.load(conf / "dynamics_model/gaussian_mlp_ensemble.yaml"),
            "overrides": OmegaConf.load(conf / "overrides" / f"{overrides}.yaml"),
        }
    )
    # Hydra 1.0, which it was written for, did not instantiate nested targets.
    config.algorithm.agent._recursive_ = False
    config.dynamics_model._recursive_ = False
    return config


def train(config: DictConfig, env_id: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(config.seed)
    np.random.seed(config.seed)
    env, test_env = gym.make(env_id), gym.make(env_id)
    env.reset(seed=config.seed)
    test_env.reset(seed=config.seed + 1)
    rule = getattr(termination_fns, config.overrides.term_fn)
    with tempfile.TemporaryDirectory() as folder:
        mbpo.train(env, test_env, rule, config, work_dir=folder)


def solve(seed: int) -> None:
    config = shipped_config("mbpo_inv_pendulum", seed)
    evaluate, steps = mbpo.evaluate, config.algorithm.initial_exploration_steps

    def stop_when_solved(*arguments: Any) -> float:
        nonlocal steps
        steps += config.overrides.epoch_length
        score = evaluate(*arguments)
        if score >= 1000:
            print(json.dumps({"steps": steps}))
            sys.exit()
        return score

    mbpo.evaluate = stop_when_solved
    train(config, "InvertedPendulum-v5")


def take_turns() -> None:
    config = shipped_config("mbpo_hopper", 0)
    same_work = {
        "num_sac_updates_per_step": 20,
        "sac_hidden_size": 256,
        "sac_target_update_interval": 1,
        "sac_automatic_entropy_tuning": True,
        "sac_target_entropy": -1,
        "num_epochs_train_model": 10,
        "patience": None,
        "epoch_length": 2000,
    }
    config = OmegaConf.merge(config, {"overrides": same_work})
    # The three timed refits then see 19, 20 and 21 batches an epoch, against our 20.
    config.algorithm.initial_exploration_steps = 5800
    turns, totals = Turns(), {"fit": 0.0, "rollout": 0.0}

    def timed(phase: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **options: Any) -> Any:
            if phase == "fit":
                turns.end_turn(**totals)
            start = time.perf_counter()
            result = function(*arguments, **options)
            totals[phase] += time.perf_counter() - start
            return result

        return run

    mbrl.models.ModelTrainer.train = timed("fit", mbrl.models.ModelTrainer.train)
    mbpo.rollout_model_and_populate_sac_buffer = timed(
        "rollout", mbpo.rollout_model_and_populate_sac_buffer
    )
    train(config, "Hopper-v5")


if __name__ == "__main__":
    solve(int(sys.argv[2])) if sys.argv[1] == "solve" else take_turns()
