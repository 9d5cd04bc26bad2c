import numpy as np
import pytest
import torch

from mbrl.agents import Policy
from mbrl.agents.proven import Proven
from mbrl.data import Experience

STATE = np.zeros(1)


class Training:
    """In episode n, the candidate's action is n / 100."""

    def __init__(self, memory=1000):
        self.candidate, self.episodes, self.trials = Policy(1, 1, hidden=[2]), 0, {}
        self.candidate.net.weights[-1].detach().zero_()
        self.proven = Proven(self.candidate, memory)

    def step(self, reward, terminated=False, truncated=False):
        self.proven.observe(Experience(STATE, STATE, STATE, reward, terminated, truncated))

    def play(self, earned, fails=True, learning=True):
        """Ten steps. Returns the number of the episode whose policy would then be shipped."""
        self.episodes += 1
        self.candidate.net.biases[-1].detach().fill_(np.arctanh(self.episodes / 100))
        self.candidate.normalizer.mean.fill_(self.episodes)
        for step in range(1, 11):
            if (action := self.proven.act(STATE, explore=True)) is not None:
                self.trials.setdefault(self.episodes, set()).add(round(100 * action.item()))
            self.step(earned / 10, step == 10 and fails, step == 10 and not fails)
            if learning:
                self.proven.follow()
        return round(100 * self.proven.act(STATE, explore=False).item())


@pytest.mark.parametrize("offset", [0, -1000])
def test_a_policy_is_shipped_only_after_a_better_trial_of_its_own(offset):
    training = Training()
    # The first episode began before learning did, so it is not judged.
    returns = [900, 10, 50, 5, 20, 40, 30, 60, 5]
    shipped = [training.play(earned + offset) for earned in returns]
    assert training.trials == {3: {2}, 6: {5}, 8: {7}}
    assert shipped == [1, 2, 2, 2, 2, 2, 2, 7, 7]
    assert training.proven.policy.normalizer.mean == 7


def test_random_actions_set_no_bar():
    training = Training()
    for _ in range(3):
        training.play(1000, learning=False)
    assert [training.play(earned) for earned in (1, 1, 1)] == [4, 5, 5]
    assert training.trials == {6: {5}}


def test_a_lucky_exploring_episode_is_forgotten():
    training = Training(memory=100)
    # Six bad ones bring the bar to 1000 * 0.9 ** 6 = 531, and the next to 528.
    for earned in [0, 1000, 0, *[0] * 6, 500, 530, 0]:
        training.play(earned)
    assert training.trials == {3: {2}, 12: {11}}


def test_a_lucky_trial_is_forgotten():
    training = Training(memory=20)
    # The trials' bar goes from 100 to 50 and 45.
    shipped = [training.play(earned) for earned in (0, 1, 100, 2, 0, 3, 40, 4, 46)]
    assert shipped[2:] == [2, 2, 2, 2, 2, 2, 8]


def warmed_up(*returns):
    training = Training()
    for earned in returns:
        training.play(earned, fails=False, learning=False)
    # Learning begins within this one, so it says nothing of random actions.
    training.play(500, fails=False)
    return training


@pytest.mark.parametrize(
    "returns", [(100, 60, 90, 56), (25, -4, 20, 0)], ids=["half the gain is kept", "within luck"]
)
def test_without_failures_there_are_no_trials_and_the_newest_policy_is_shipped(returns):
    training = warmed_up(0, 10)
    assert [training.play(earned, fails=False) for earned in returns] == [4, 5, 6, 7]
    assert not training.trials
    assert training.play(1) == 7


@pytest.mark.parametrize("offset", [0, -1000])
def test_a_collapse_starts_trials_which_must_beat_the_policy_from_before_it(offset):
    training = warmed_up(offset, offset + 10)
    returns = [100, 50, 101, 90, 102, 110]
    shipped = [training.play(earned + offset, fails=False) for earned in returns]
    assert training.trials == {7: {6}, 9: {8}}
    assert shipped == [4, 4, 4, 4, 4, 8]


def test_a_trial_survives_a_checkpoint_in_its_middle(tmp_path):
    before, after = Training(), Training()
    for earned in (0, 1, 100, 2):
        before.play(earned)
    before.step(60)
    torch.save(before.proven.state_dict(), tmp_path / "state.pt")
    after.proven.load_state_dict(torch.load(tmp_path / "state.pt"))
    assert after.proven.act(STATE, explore=False) == pytest.approx(0.02)
    assert after.play(50) == 4
