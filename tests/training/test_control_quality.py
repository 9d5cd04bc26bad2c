import json
import math

import gymnasium as gym
import numpy as np
import pytest
from composed import task_of
from scipy import signal

from mbrl.agents import Agent
from mbrl.envs.set_points import SetPoints
from mbrl.training.control_quality import control_quality
from mbrl.training.evaluation import closed_loop_trace, run_episodes, summarize


class Idle(Agent):
    def act(self, observation, *, explore, first=False):
        return np.zeros(1)


def scores(values, actions=None, set_point=10, step_limit=None, **settings):
    """On a task with steps of 0.02 s."""
    values = np.reshape(values, (len(values), -1))
    actions = np.zeros(len(values) - 1) if actions is None else np.array(actions)
    env, controlled = gym.make("ContinuousCartPole-v0"), list(range(values.shape[1]))
    set_points = SetPoints(env, controlled, set_point, **settings)
    return control_quality(values, actions[:, None], set_points, step_limit)


def test_a_short_response():
    expected = {
        "mae": 0.75,
        "mse": 1.25,
        "rmse": 1.25**0.5,
        "mape": 7.5,
        "overshoot": 1,
        "settling_time": 0.06,
        "movement": 5,
    }
    assert scores([6, 8, 11, 10, 10], [3, -1, 0, 0]) == pytest.approx(expected)
    assert scores([14, 12, 9, 10, 10], [3, -1, 0, 0]) == pytest.approx(expected)


def test_overshoot_and_settling_of_textbook_systems():
    times = np.arange(0, 30, 0.02)
    oscillating = signal.step(([1], [1, 0.6, 1]), T=times)[1]
    overshoot = math.exp(-math.pi * 0.3 / math.sqrt(1 - 0.3**2))
    assert scores(oscillating, set_point=1)["overshoot"] == pytest.approx(overshoot, abs=1e-4)
    lag = scores(1 - np.exp(-times / 2), set_point=1)
    assert lag["overshoot"] == 0
    assert lag["settling_time"] == pytest.approx(2 * math.log(20), abs=0.02)


def test_from_the_set_point_either_side_is_overshoot():
    result = scores([10, 10.1, 9.7, 10], tolerance=0.5)
    assert result["overshoot"] == pytest.approx(0.3) and result["settling_time"] == 0


def test_a_trip_is_no_quick_settling():
    assert scores([11, 12, 13], step_limit=200)["settling_time"] == 4


def test_incremental_actions_are_the_movement():
    assert scores([10, 10, 10], [0.2, 0.2], incremental=True)["movement"] == pytest.approx(0.4)


def test_mape_skips_set_points_of_zero():
    assert "mape" not in scores([1, 1], set_point=0)
    result = scores([[0, 0], [1, 2]], set_point=[0, 4])
    assert (result["mape"], result["mae"]) == (50, 1.5)


def test_evaluation_scores_the_true_values_and_traces_them():
    task = task_of("env=moisture env.set_point=19 env.history=1")
    [episode] = run_episodes(Idle(), task, 1, seed=0)
    trace = json.loads(json.dumps(closed_loop_trace(episode, task)))
    true = np.ravel(trace.pop("controlled"))
    assert np.std(true - episode.observations[1:, 4]) == pytest.approx(0.03, rel=0.2)
    summary = summarize([episode], task)
    assert summary["mae"] == pytest.approx(np.abs(true - 19).mean())
    assert summary["return"] == pytest.approx(-1000 * summary["mae"], rel=0.05)
    assert trace == {
        "format": 1,
        "actions": [[0]] * 200,
        "set_point": [19],
        "labels": ["outlet moisture (%)"],
        "dt": 10,
        "time_unit": "s",
    }


def test_other_tasks_have_no_control_metrics():
    task = task_of("env=cartpole")
    episodes = run_episodes(Idle(), task, 1, seed=0)
    assert summarize(episodes, task).keys() == {"return", "return_std", "length"}
    assert closed_loop_trace(episodes[0], task).keys() == {"format", "actions"}
