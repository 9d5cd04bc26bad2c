import json
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from made_runs import HISTORY, LARGE, MIXED, MODEL_BASED, PID, PLANNER, PROVEN, SVG, trained

import mbrl
from mbrl import load_policy
from mbrl.errors import InputError
from mbrl.training.run_folder import read_config
from mbrl.training.seeding import EVALUATION, episode_seed


def bare_task(folder):
    env = read_config(folder)["env"]
    return gym.make(env["id"], env["max_episode_steps"], disable_env_checker=True, **env["kwargs"])


def play(policy, env):
    """The actions of the episode that training evaluated first."""
    policy.reset()
    (observation, _), actions, ended = env.reset(seed=episode_seed(0, EVALUATION, 0)), [], [False]
    while not any(ended):
        actions.append(policy(observation))
        assert env.action_space.contains(actions[-1])
        observation, _, *ended, _ = env.step(actions[-1])
    return np.reshape(actions, (len(actions), -1))


def assert_as_trained(policy, folder):
    traced = json.loads((folder / "trace.json").read_text())["actions"]
    np.testing.assert_allclose(play(policy, bare_task(folder)), traced, rtol=2e-7, atol=1e-5)


@pytest.mark.parametrize("overrides", [MIXED, LARGE, MODEL_BASED, HISTORY, SVG, PROVEN])
def test_raw_observations_give_the_trained_agents_actions(overrides):
    folder = trained(overrides)
    policy = mbrl.load_policy(str(folder))
    for _ in range(2):
        assert_as_trained(policy, folder)


def test_a_history_of_dicts_needs_the_space_and_says_so():
    folder = trained(f"{MIXED} env.history=2")
    env = bare_task(folder)
    with pytest.raises(InputError, match="observation_space"):
        play(mbrl.load_policy(folder), env)
    assert_as_trained(mbrl.load_policy(folder, env.observation_space), folder)


def test_a_history_takes_the_action_that_was_really_applied():
    policy = mbrl.load_policy(trained(HISTORY))
    first, second = np.full(4, 0.01), np.full(4, 0.02)
    policy(first)
    window = np.concatenate([second, first, [2.5], first, [0], first, [0]])
    expected = policy.net(torch.from_numpy(window[None]))[0].numpy()
    assert policy(second, last_action=[2.5]) == expected
    with pytest.raises(InputError, match="no batch"):
        policy(np.zeros((2, 4)))


def test_a_batch_gives_the_actions_of_its_rows():
    policy = mbrl.load_policy(trained(MODEL_BASED))
    batch = np.random.default_rng(0).normal(0, 0.1, (4, 4))
    np.testing.assert_allclose(policy(batch), [policy(list(row)) for row in batch], atol=1e-6)
    assert policy(batch[:1]).shape == (1, 1)


@pytest.mark.parametrize(
    ("observation", "message"),
    [([0, 0, 0], "takes 4 numbers"), ([0, np.nan, 0, 0], r"index \[1\]"), ("up", "does not fit")],
)
def test_a_bad_observation_gives_no_action(observation, message):
    with pytest.raises(InputError, match=message):
        mbrl.load_policy(trained(MODEL_BASED))(observation)


def test_loading_needs_no_checkpoint_and_draws_no_random_numbers(tmp_path):
    shutil.copytree(trained(MODEL_BASED), tmp_path / "a", ignore=shutil.ignore_patterns("check*"))
    before = torch.get_rng_state()
    assert mbrl.load_policy(tmp_path / "a")(np.zeros(4)).shape == (1,)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("overrides", [PLANNER, PID, f"{PID} env.history=1"])
def test_a_planner_or_a_pid_repeats_its_evaluation_step_by_step(overrides):
    folder = trained(overrides)
    before = torch.get_rng_state()
    policy = load_policy(folder)
    assert torch.equal(before, torch.get_rng_state())
    for _ in range(2):
        torch.manual_seed(episode_seed(0, EVALUATION, 0))
        assert_as_trained(policy, folder)
    with pytest.raises(InputError, match="no batch"):
        policy(np.zeros((2, policy.observation_size)))


def test_the_package_and_its_commands_import_without_torch():
    code = (
        "import sys, mbrl.cli.report, mbrl.cli.evaluate, mbrl.cli.export, mbrl.analysis.report\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
