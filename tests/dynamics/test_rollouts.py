import numpy as np
import pytest
import torch
from small_parts import eager, small_model

from mbrl.data import ReplayBuffer, Transitions
from mbrl.dynamics import Rollouts, uniform
from mbrl.nn import Runtime


def roll(model, starts, length, policy=lambda states: torch.zeros(len(states), 1)):
    imagined = ReplayBuffer(2, 1, 10_000)
    Rollouts(model, policy, uniform, None, eager()).run(starts, length, imagined)
    return Transitions.unpack(imagined.rows, 2)


def counting_model(**settings):
    """Member m adds 1 to the first dimension, and m to the second."""
    model = small_model(noise="none", **settings)
    model.net.weights[-1].detach().zero_()
    model.net.biases[-1].detach()[:, 0, :2] = torch.tensor([[1.0, 0], [1, 1], [1, 2]])
    return model


def test_rollouts_stop_where_they_end_and_padding_is_not_stored():
    model = counting_model(termination_rule=lambda states: states[:, 0] >= 3)
    steps = roll(model, torch.zeros(700, 2, dtype=torch.float64), length=10)
    assert steps.next_state[:, 0].long().bincount().tolist() == [0, 700, 700, 700]
    assert torch.equal(steps.terminated.bool(), steps.next_state[:, 0] == 3)


def test_a_rule_in_numpy_judges_every_step_although_compiling_is_on(caplog):
    model = counting_model(termination_rule=lambda s: torch.as_tensor(np.asarray(s)[:, 0] >= 3))
    imagined, starts = ReplayBuffer(2, 1, 1000), torch.zeros(10, 2, dtype=torch.float64)
    Rollouts(model, lambda s: 0 * s[:, :1], uniform, None, Runtime()).run(starts, 10, imagined)
    assert Transitions.unpack(imagined.rows, 2).terminated.tolist() == [0] * 20 + [1] * 10
    assert "uses NumPy" in caplog.text
    caplog.clear()


def test_each_step_goes_through_a_random_elite():
    model = counting_model()
    model.elites.copy_(torch.tensor([2, 0]))
    ends = roll(model, torch.zeros(1100, 2, dtype=torch.float64), length=2).next_state[1100:, 1]
    shares = (ends.long().bincount() / 1100).tolist()
    assert shares == pytest.approx([0.25, 0, 0.5, 0, 0.25], abs=0.05)


def test_non_finite_rollouts_are_dropped():
    starts = torch.tensor([[0.0, 0], [5, 0]], dtype=torch.float64)
    steps = roll(counting_model(), starts, 3, lambda s: torch.where(s[:, :1] > 4, torch.nan, 0))
    assert steps.next_state[:, 0].tolist() == [1, 2, 3]
