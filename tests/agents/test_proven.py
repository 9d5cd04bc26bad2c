import numpy as np
import pytest
import torch

from mbrl.agents import Policy
from mbrl.agents.proven import Proven
from mbrl.data import Experience


class Training:
    """The candidate's weights and state statistics are all the number of its episode."""

    def __init__(self, memory=100):
        self.candidate, self.episodes = Policy(1, 1, hidden=[2]), 0
        self.proven = Proven(self.candidate, memory)

    def step(self, reward, terminated=False, truncated=False):
        nothing = np.zeros(1)
        self.proven.observe(Experience(nothing, nothing, nothing, reward, terminated, truncated))

    def play(self, earned, fails=True, learning=True, length=10):
        """Returns the number of the episode whose policy would then be shipped."""
        self.episodes += 1
        for tensor in self.candidate.state_dict().values():
            tensor.fill_(self.episodes)
        for step in range(1, length + 1):
            self.step(earned / length, step == length and fails, step == length and not fails)
            if learning:
                self.proven.follow()
        policy = self.proven.policy
        assert policy.normalizer.mean == policy.net.biases[-1].max() or not learning
        return policy.normalizer.mean.item()


@pytest.mark.parametrize("offset", [0, -1000])
def test_a_worse_episode_does_not_replace_the_policy_of_a_better_one(offset):
    training = Training()
    shipped = [training.play(earned + offset) for earned in (900, 10, 50, 20, 5, 60)]
    # The first episode began before learning did, so it is not judged.
    assert shipped == [1, 2, 3, 3, 3, 6]


def test_random_actions_set_no_bar():
    training = Training()
    for _ in range(3):
        training.play(1000, learning=False)
    assert [training.play(earned) for earned in (1, 2, 3)] == [4, 5, 6]


def test_a_lucky_episode_is_forgotten():
    training = Training(memory=100)
    training.play(0), training.play(1000)
    # The bar is now 1000 * 0.9 ** 6 = 531, and after one more episode 528.
    assert [training.play(0) for _ in range(6)] == [2] * 6
    assert training.play(500) == 2
    assert training.play(530) == 10


def test_without_terminations_the_newest_policy_is_shipped_until_the_first_one():
    training = Training()
    assert [training.play(earned, fails=False) for earned in (9, 8, 7, 6)] == [1, 2, 3, 4]
    assert training.play(1) == 4


def test_the_record_survives_a_checkpoint_in_the_middle_of_an_episode():
    before, after = Training(), Training()
    before.play(0), before.play(100)
    before.step(60)
    after.proven.load_state_dict(before.proven.state_dict())
    after.episodes = before.episodes
    assert after.play(50) == 3
    assert after.play(90) == 3
    state = torch.tensor([[0.5]], dtype=torch.float64)
    assert after.proven.act(state[0].numpy()) == after.proven.policy(state).item()
