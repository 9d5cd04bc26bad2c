"""The plants against values computed apart from this code, and against SciPy."""

import subprocess
import sys
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from scipy.integrate import solve_ivp

from mbrl.envs import cartpole, moisture, penicillin
from mbrl.envs.penicillin import FEED, START, advance, rates
from mbrl.errors import InputError

PLANTS = ["Penicillin-v0", "MoistureDrum-v0", "ContinuousCartPole-v0"]
INOCULUM = (0.1, 15, 1.16, 0, 100, 0.5, 298)


def play(env, controller, seed=0):
    """Observations, true observations and rewards after each step, and the last two flags."""
    observation, _ = env.reset(seed=seed)
    steps, flags = [], (False, False)
    while not any(flags):
        observation, reward, *flags, info = env.step(np.array([controller(observation)]))
        steps.append((observation, info.get("true_observation", observation), reward))
    return *map(np.array, zip(*steps, strict=True)), flags


def fermenter_pi():
    integral = 0

    def controller(observation):
        nonlocal integral
        grown = integral + 800 * 0.25 * observation[6]
        flow = 40 + 500 * observation[6] + grown
        integral = grown if 0 <= flow <= 200 else integral
        return np.clip(flow, 0, 200) / 100 - 1

    return controller


def drum_pi(observation):
    return 0.8 * (observation[3] - observation[4]) + 0.2 * (18.5 - observation[4])


def balance(observation):
    return observation @ [0.1, 0.3, 5, 1]


@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
@pytest.mark.parametrize("name", PLANTS)
def test_passes_gymnasiums_checker(name):
    check_env(gym.make(name).unwrapped)


@pytest.mark.parametrize(
    ("name", "controller"),
    [*zip(PLANTS, [lambda seen: 7 * seen[6] - 0.6, drum_pi, balance], strict=True)],
)
def test_a_seed_fixes_the_episode_and_the_time_limit_truncates(name, controller):
    env = gym.make(name)
    first, other, again = (play(env, controller, seed) for seed in (1, 2, 1))
    assert np.array_equal(first[0], again[0]) and not np.array_equal(first[0], other[0])
    assert len(first[0]) == 200 and first[3] == [False, True]
    assert all(map(env.observation_space.contains, first[0]))


def test_other_libraries_get_the_plants_by_name_without_torch():
    code = (
        "import gymnasium as gym, sys\n"
        f"for name in {PLANTS}:\n"
        "    envs = gym.make_vec('mbrl.envs:' + name, 2)\n"
        "    envs.reset(seed=0), envs.step(envs.action_space.sample())\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            (INOCULUM, 0, 0, 0),
            "0.01025292 -0.02039709 -0.3021280 3.311258e-6 -0.02490343 0.001566207 0.0004101279",
        ),
        (
            (START, FEED, 50, 6e4),
            "0.03917897 -0.001527332 0.04641669 0.006798085 0.01649825 0.005706338 -0.1264790",
        ),
    ],
)
def test_fermenter_rates(arguments, expected):
    assert rates(*arguments) == pytest.approx(list(map(float, expected.split())), rel=1e-6)


@pytest.mark.parametrize(
    ("hours", "cooling", "load", "expected"),
    [
        (10, 50, 6e4, (9.730755, 0.05679924, 1.115696, 0.6157511, 100.1038, 1.888627, 297.41385)),
        (50, 0, 0, (10.87054, 0.03610511, 1.113461, 0.8547370, 100.7489, 2.055781, 298.36100)),
    ],
)
def test_fermenter_under_constant_inputs(hours, cooling, load, expected):
    assert advance(START, hours, FEED, cooling, load) == pytest.approx(expected, rel=1e-6)


def test_fermenter_agrees_with_a_stiff_solver():
    ours = theirs = START
    for inputs in np.random.default_rng(0).uniform((FEED, 0, 1e4), (FEED, 200, 1.2e5), (20, 3)):
        ours = advance(ours, 0.25, *inputs)
        theirs = solve_ivp(
            lambda _, *given: rates(*given), (0, 0.25), theirs, "Radau", args=inputs, rtol=1e-10,
            atol=1e-12,
        ).y[:, -1]  # fmt: skip
    assert ours == pytest.approx(theirs, rel=1e-8)


def test_a_fermenter_step_evaluates_its_equations_few_times():
    env = gym.make("Penicillin-v0")
    env.reset(seed=0)
    with patch.object(penicillin, "rates", wraps=rates) as counted:
        env.step(np.array([-0.6]))
    # These keep a step under a millisecond. A clock would test the machine.
    assert 0 < counted.call_count <= 80


def test_fermenter_under_pi_without_noise():
    _, true, rewards, _ = play(gym.make("Penicillin-v0", noise=False), fermenter_pi())
    assert rewards.sum() == pytest.approx(19648.687, abs=1e-3)
    assert np.abs(true[:, 6]).mean() == pytest.approx(0.00711, abs=1e-5)


def test_fermenter_noise_gives_the_reference_pi_its_known_error():
    env = gym.make("Penicillin-v0")
    runs = [play(env, fermenter_pi(), seed) for seed in range(10)]
    seen, true = (np.concatenate([run[part] for run in runs]) for part in (0, 1))
    assert np.abs(true[:, 6]).mean() == pytest.approx(0.0211, rel=0.07)
    assert (seen - true).std(0) == pytest.approx([0.002, 0, 0, 0, 0.06, 0.01, 0.01], rel=0.07)
    assert seen[:, 5] - seen[:, 6] == pytest.approx(297.5)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("monotone", [100, 50, 50, -0.2, -1.5, -1000]),
        ("literal", [50, 100, 100, -0.2, -1.5, -1000]),
        ("tracking", [-0.01, -0.05, -0.19, -0.2, -1.5, -1000]),
    ],
)
def test_fermenter_rewards_by_band(kind, expected):
    errors = [0.01, -0.05, 0.19, 0.2, -1.5, -2.0]
    assert [penicillin.error_reward(error, kind) for error in errors] == expected
    states = torch.tensor(errors, dtype=torch.float64)[:, None].expand(-1, 9)
    assert penicillin.reward_rule(None, None, states, kind).tolist() == expected


def test_overcooling_trips_the_fermenter():
    _, true, rewards, flags = play(gym.make("Penicillin-v0"), lambda _: 1)
    assert flags == [True, False] and rewards[-1] == -1000
    assert true[-1, 6] <= -2 < true[-2, 6]


@pytest.mark.parametrize(
    ("settings", "cause"), [({"reward": "banded"}, "monotone"), ({"set_point": 25}, "trip")]
)
def test_fermenter_refuses(settings, cause):
    with pytest.raises(InputError, match=cause):
        penicillin.Fermenter(**settings)


def test_drum_step_response():
    moves = iter([0.2])
    seen, _, rewards, _ = play(gym.make("MoistureDrum-v0", noise=False), lambda _: next(moves, 0))
    expected = [18.5, 18.5, 18.5, 18.569396, 18.623441, 18.759208, 18.813725]
    assert seen[[0, 1, 2, 3, 4, 9, 199], 4] == pytest.approx(expected, abs=1e-6)
    assert rewards[:10].sum() == pytest.approx(-4.003276, abs=1e-6)
    assert seen[1, 5:] == pytest.approx([2, 2, 2.2, 2.2])


@pytest.mark.parametrize("form", ["full", "paper"])
@pytest.mark.parametrize(
    ("controller", "expected"), [(lambda _: 0, -957.3959), (drum_pi, -59.4019)]
)
def test_drum_with_a_wetter_inlet(controller, expected, form):
    env = gym.make("MoistureDrum-v0", noise=False, observation=form)

    def holding_the_inlet(observation):
        env.unwrapped.inlet_offset = 1 / 0.98
        return controller(observation)

    seen, _, rewards, _ = play(env, holding_the_inlet)
    assert rewards.sum() == pytest.approx(expected, abs=1e-4)
    assert seen.shape[1] == {"full": 9, "paper": 5}[form]


def test_drum_noise_gives_the_reference_pi_its_known_error():
    env = gym.make("MoistureDrum-v0")
    runs = [play(env, drum_pi, seed) for seed in range(50)]
    assert np.mean([abs(run[1][:, 4] - 18.5) for run in runs]) == pytest.approx(0.0756, rel=0.07)
    seen, _, rewards, _ = runs[0]
    assert moisture.reward_rule(None, None, torch.tensor(seen)).numpy() == pytest.approx(rewards)


def test_cartpole_step():
    env = cartpole.CartPole()
    env.state = np.array([0.01, -0.02, 0.03, 0.04])
    assert env.step(np.array([0.5]))[0] == pytest.approx([0.0096, 0.07712464, 0.0308, -0.09680273])


def test_cartpole_ends_at_twelve_degrees_and_its_rules_agree():
    seen, _, rewards, flags = play(gym.make("ContinuousCartPole-v0"), lambda _: 0.3)
    assert flags == [True, False] and abs(seen[-2, 2]) <= 0.20944 < abs(seen[-1, 2])
    states = torch.tensor(seen)
    assert cartpole.termination_rule(states).nonzero().tolist() == [[len(seen) - 1]]
    assert cartpole.reward_rule(None, None, states).tolist() == rewards.tolist()
