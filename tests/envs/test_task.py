import random

import gymnasium as gym
import numpy as np
import pytest

from mbrl.envs.cartpole import CartPole
from mbrl.envs.task import Task


@pytest.mark.parametrize("draw", [random.random, np.random.rand], ids=["python", "numpy"])
def test_a_seed_fixes_a_simulator_that_draws_from_a_global_stream(draw):
    def noisy():
        return Task(gym.wrappers.TransformObservation(CartPole(), lambda x: x + draw(), None))

    task = noisy()
    first = task.reset(3)
    task.step(np.zeros(1))
    assert noisy().replay(task.state_dict())
    assert np.array_equal(task.reset(3), first)
