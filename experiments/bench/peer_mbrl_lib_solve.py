"""Run mbrl-lib's own MBPO loop on InvertedPendulum until an evaluation scores 1000.

Runs in mbrl-lib's environment: `python peer_mbrl_lib_solve.py SEED`. The settings are its shipped
`mbpo_inv_pendulum` config. Prints one JSON line; the caller times the process.
"""

import json
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import mbrl.algorithms.mbpo as mbpo
import mbrl.env.termination_fns as termination_fns
import numpy as np
import torch
from omegaconf import DictConfig, OmegaConf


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


def main(seed: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    np.random.seed(seed)
    config = shipped_config("mbpo_inv_pendulum", seed)
    env, test_env = gym.make("InvertedPendulum-v5"), gym.make("InvertedPendulum-v5")
    env.reset(seed=seed)
    test_env.reset(seed=seed + 1)
    evaluate, steps = mbpo.evaluate, config.algorithm.initial_exploration_steps

    def stop_when_solved(*args: object) -> float:
        nonlocal steps
        steps += config.overrides.epoch_length
        score = evaluate(*args)
        print(json.dumps({"steps": steps, "return": score}), flush=True)
        if score >= 1000:
            sys.exit()
        return score

    mbpo.evaluate = stop_when_solved
    with tempfile.TemporaryDirectory() as folder:
        mbpo.train(env, test_env, termination_fns.inverted_pendulum, config, work_dir=folder)


if __name__ == "__main__":
    main(int(sys.argv[1]))
