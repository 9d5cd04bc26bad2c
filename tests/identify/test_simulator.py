import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from composed import trainer_of
from gymnasium.utils.env_checker import check_env
from identify.made_logs import bent, fitted_tank

from mbrl.errors import InputError
from mbrl.identify.simulator import FittedPlant
from mbrl.identify.storage import PLANT, load_fit

STORED = Path(__file__).parents[1] / "stored/fitted-1"


@pytest.mark.filterwarnings("ignore:.*Box")
def test_it_is_a_gymnasium_environment():
    env = gym.make("mbrl.identify.simulator:Fitted-v0", model=fitted_tank(), set_point=6)
    check_env(env.unwrapped, skip_render_check=True)


def test_steps_follow_the_plants_law_and_the_observation_is_as_named():
    plant = FittedPlant(fitted_tank(2, 3), 6, "y", noisy=False, penalty=0)
    observation, _ = plant.reset(seed=0)
    for action in np.random.default_rng(0).uniform(1.5, 4.5, (700, 1)):
        seen = dict(zip(plant.observation_names, observation, strict=True))
        observation, reward, *_ = plant.step(action)
        expected = 0.8 * seen["y"] + 0.4 * seen["u [-2]"] + 0.1 * seen["d"]
        assert observation[0] == pytest.approx(expected, abs=0.03)
        assert observation[plant.observation_names.index("u [-1]")] == action[0]
        assert reward == pytest.approx(-abs(observation[0] - 6) / plant.log.values[:480, 0].std())


def test_the_noise_is_as_large_as_the_plants():
    plant = FittedPlant(fitted_tank(), 6)
    seen = np.array([plant.reset(seed=0)[0], *(plant.step(np.array([3]))[0] for _ in range(1000))])
    surprises = seen[1:, 0] - 0.8 * seen[:-1, 0] - 1.2 - 0.1 * seen[:-1, 1]
    assert surprises.std() == pytest.approx(0.02, rel=0.15)


def test_actions_stay_within_the_logged_range_or_the_given_limits():
    logged = load_fit(fitted_tank())[1].values[:480, 1]
    space = FittedPlant(fitted_tank(), 6).action_space
    assert (space.low, space.high) == (logged.min(), logged.max())
    plant = FittedPlant(fitted_tank(), 6, action_high=4.9, incremental=True, max_move=0.5)
    place = plant.observation_names.index("u [-1]")
    start = plant.reset(seed=0)[0][place]
    positions = [plant.step(np.array([100]))[0][place] for _ in range(10)]
    assert positions == pytest.approx(np.minimum(start + 0.5 * np.arange(1, 11), 4.9))


def test_disagreement_costs_outside_the_data_and_not_inside():
    def costs(action):
        rewards = []
        for penalty in (0, 1):
            plant = FittedPlant(fitted_tank(), 6, action_high=30, extrapolate=True, penalty=penalty)
            plant.reset(seed=0)
            rewards.append(plant.step(np.array([action]))[1])
        return rewards[0] - rewards[1]

    assert costs(3) == 0
    assert 0 < costs(15) < costs(30)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"set_point": 60}, "puts 'y' at 60, but the fitted rows cover only .*extrapolate"),
        ({"action_low": 0}, "env.action_low puts 'u' at 0"),
        ({"action_low": 4, "action_high": 3}, "is above"),
        ({"set_point": [6, 7]}, r"one for each of \['y'\]"),
        ({"controlled": 1}, r"among the states 0 \(y\)"),
        ({"max_move": 1}, "needs env.incremental"),
        ({"penalty": -1}, "at least 0"),
        ({"model": "nowhere"}, "not a folder written by mbrl-fit"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        FittedPlant(**{"model": fitted_tank(), "set_point": 6} | settings)


def test_a_pid_tuned_on_the_model_holds_the_set_point():
    overrides = f"env=fitted env.model={fitted_tank()} env.set_point=7 env.max_episode_steps=100"
    summary = trainer_of(f"{overrides} algorithm=pid steps=600 eval_episodes=2").run()
    # An actuator left at the middle of its range is 1 away.
    assert summary["eval/mae"] < 0.15


def test_the_stored_model_still_opens_and_predicts_its_plant():
    plant = FittedPlant(STORED, 3, noisy=False)
    assert plant.model.layers is not None
    assert plant.observation_names == ["y", "d"]
    (y, d), _ = plant.reset(seed=0)
    for action in np.random.default_rng(0).uniform(1.3, 4.7, 50):
        expected = 0.8 * y + 0.4 * bent(action) + 0.1 * d
        (y, d), *_ = plant.step(np.array([action]))
        assert y == pytest.approx(expected, abs=0.1)


def test_a_newer_or_damaged_model_is_refused(tmp_path):
    path = Path(shutil.copy(STORED / PLANT, tmp_path))
    torch.save(torch.load(path) | {"format": 99}, path)
    with pytest.raises(InputError, match="needs a newer value-mbrl"):
        load_fit(tmp_path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        load_fit(tmp_path)
