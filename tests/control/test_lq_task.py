from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

from mbrl.control.lq import lq_exact
from mbrl.envs.lq_problem import StochasticLQ
from mbrl.nn import Normalizer, Runtime
from mbrl.value import ValueNetwork, gradient_and_hvp


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["LQ2", "LQ3"])
def test_task_follows_the_gymnasium_interface(name):
    env = gym.make(f"mbrl.envs.lq:{name}-v0")
    check_env(env.unwrapped, skip_render_check=True)
    env.reset(seed=0)
    ends = [env.step(np.zeros(1))[2:4] for _ in range(env.spec.max_episode_steps)]
    assert ends == [(False, False)] * (len(ends) - 1) + [(False, True)]


def test_task_obeys_the_bellman_equation_of_the_exact_solution():
    problem = StochasticLQ.example("lq3")
    solution, env = lq_exact(problem), gym.make("mbrl.envs.lq:StochasticLQ-v0", problem=problem)
    joint, backups = np.array([0.5, -1, 0.3, 0.7]), []
    env.reset(seed=0)
    for _ in range(4000):
        env.unwrapped.state = joint[:3]
        state, reward, *_ = env.unwrapped.step(joint[3:])
        backups.append(-reward + problem.discount * state @ solution.K2 @ state)
    margin = 4 * np.std(backups) / len(backups) ** 0.5
    assert np.mean(backups) == pytest.approx(joint @ solution.Q @ joint, abs=margin)


def test_value_net_fitted_to_the_exact_value_has_its_hessian():
    k2 = torch.from_numpy(lq_exact(StochasticLQ.example("lq2")).K2)
    normalizer = Normalizer(2)
    normalizer.update(torch.randn(1000, 2))
    runtime = Runtime(precision="fp32", compile=False)
    value = ValueNetwork(SimpleNamespace(normalizer=normalizer), runtime, (32, 32), "silu", 3e-3, 1)
    for _ in range(1500):
        states = torch.randn(128, 2, dtype=torch.float64)
        value.learn(states, -(states @ k2 * states).sum(-1).float())
    states, directions = 2 * torch.rand(200, 2).double() - 1, torch.randn(1, 200, 2).double()
    product, exact = gradient_and_hvp(value, states, directions)[1], -2 * directions @ k2
    assert (product - exact).norm() < 0.15 * exact.norm()
