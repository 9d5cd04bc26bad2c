import gymnasium as gym
import numpy as np
import pytest
from composed import task_of
from gymnasium.utils.env_checker import check_env

from mbrl.envs.history import HistoryWindow
from mbrl.envs.wrappers import Distractors, History
from mbrl.errors import InputError


def observations(task, seed=3, steps=100):
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, task.action_size))
    return np.array([task.reset(seed), *(task.step(action)[2] for action in actions)])


def test_window_is_newest_first_and_starts_at_rest():
    window = HistoryWindow(2, [0], [10])
    assert window.reset([1, 2]).tolist() == [1, 2, 1, 2, 5, 1, 2, 5]
    assert window.push([7], [3, 4]).tolist() == [3, 4, 1, 2, 7, 1, 2, 5]
    assert window.push([8], [5, 6]).tolist() == [5, 6, 3, 4, 8, 1, 2, 7]
    assert window.reset([0, 0]).tolist() == [0, 0, 0, 0, 5, 0, 0, 5]


def test_a_window_of_no_length_is_the_observation():
    window = HistoryWindow(0, [0], [1])
    assert window.reset([1]).tolist() == [1] and window.push([0], [2]).tolist() == [2]


def test_history_holds_earlier_observations_and_actions_in_the_tasks_units():
    plain, task = (
        observations(task_of("env=moisture env.history=0")),
        task_of("env=moisture env.history=3"),
    )
    windows = observations(task)
    assert np.array_equal(windows[:, :9], plain) and np.array_equal(windows[3:, 29:38], plain[:-3])
    assert windows[1:, 18] == pytest.approx(0.2 * np.ravel(task.episode_actions))


def test_distractors_leave_the_task_alone_and_repeat_across_instances():
    first, second = (task_of("env=moisture env.history=0 env.distractors=5") for _ in range(2))
    seen = observations(first)
    assert np.array_equal(seen[:, :9], observations(task_of("env=moisture env.history=0")))
    assert np.array_equal(seen, observations(second))
    assert not np.array_equal(seen[:, 9:], observations(second, seed=4)[:, 9:])
    assert np.abs(seen[:, 9:]).max() <= 20 and seen[50:, 9:].std(0).min() > 0.5


@pytest.mark.filterwarnings("ignore")
def test_wrapped_dict_observations_pass_the_checker():
    env = gym.make("ContinuousCartPole-v0")
    space = gym.spaces.Dict({"cart": env.observation_space, "mode": gym.spaces.Discrete(2)})
    env = gym.wrappers.TransformObservation(env, lambda seen: {"mode": 1, "cart": seen}, space)
    env = History(Distractors(env, 3), 2)
    assert env.reset(seed=0)[0].shape == (9 + 2 * 10,)
    check_env(env, skip_render_check=True, skip_close_check=True)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("env.history=-1", "env.history must be a whole number"),
        ("env=gym env.id=CartPole-v1 env.history=2", "Discrete actions"),
        ("env=cartpole env.controlled=2", "go together"),
        ("env=cartpole env.controlled=4 env.set_point=0 env.history=2", "from 0 to 3"),
        ("env=cartpole env.controlled=[1,1] env.set_point=0", "distinct"),
        ("env=cartpole env.controlled=[] env.set_point=0", "distinct"),
        ("env=cartpole env.controlled=angle env.set_point=0", "env.controlled must be"),
        ("env=cartpole env.controlled=[0,2] env.set_point=[0,0,0]", "3 values"),
    ],
)
def test_bad_settings_name_their_cause(overrides, cause):
    with pytest.raises(InputError, match=cause):
        task_of(overrides)
