"""Every kind of agent, compiled and replayed as CUDA graphs."""

import json
import os
import subprocess
import sys

import pytest
import torch
from composed import config_of
from made_runs import MODEL_BASED, PLANNER, PROVEN, SVG, trained
from processes import assert_same_agent, rows, untimed

from mbrl.cli.train import train
from mbrl.training.run_folder import read_config

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
ON_GPU = "device=cuda compile=true"
LINEAR_MODEL = "algorithm=mbpo experiment=debug env=moisture env.max_episode_steps=30"


@pytest.mark.parametrize(
    ("overrides", "stop"),
    [(MODEL_BASED, 125), (LINEAR_MODEL, 125), (SVG, 101), (PROVEN, 167), (PLANNER, 101)],
    ids=["second_order", "linear_model", "svg", "cautious_svg", "pets"],
)
def test_a_run_resumes_exactly_and_its_policy_acts_without_a_gpu(overrides, stop, tmp_path):
    expected = trained(f"{overrides} {ON_GPU}")
    config = read_config(expected) | {"run_dir": str(tmp_path)}
    train(config | {"steps": stop})
    train(config)
    assert_same_agent(tmp_path, expected)
    assert untimed(rows(tmp_path)[-1]) == untimed(rows(expected)[-1])

    evaluate = [sys.executable, "-c", "from mbrl.cli.evaluate import main; main()"]
    printed = subprocess.check_output(
        [*evaluate, f"run_dir={tmp_path}", "episodes=2"],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert len(json.loads(printed)["returns"]) == 2


def test_the_drum_is_controlled_with_the_shipped_plant_settings(tmp_path):
    train(config_of(f"env=moisture steps=2000 eval_episodes=3 device=cuda run_dir={tmp_path}"))
    # Doing nothing leaves 0.456.
    assert rows(tmp_path)[-1]["eval/mae"] < 0.3
