"""A model that is wrong in known ways, on the task x′ = x + u (0.1, 1, 0) + noise."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import stats

from mbrl.analysis.diagnostics import LEVELS, diagnose
from mbrl.data import Transitions
from mbrl.dynamics import Ensemble
from mbrl.dynamics.ensemble import Outputs
from mbrl.nn import Runtime
from mbrl.training.evaluation import Episode
from mbrl.value import Value

GAIN = np.array([0.1, 1.0, 0.0])
TASK = SimpleNamespace(low=np.array([10.0]), high=np.array([30.0]))


def episode(steps, noise=0.0):
    random = np.random.default_rng(steps)
    actions = random.uniform(-1, 1, (steps, 1))
    changes = actions * GAIN + noise * random.normal(size=(steps, 3)) * (GAIN > 0)
    return Episode(np.vstack([np.zeros(3), changes]).cumsum(0), 20 + 10 * actions, None, [])


class Known(Ensemble):
    def __init__(self, data, bias=(0, 0, 0), std=1.0):
        super().__init__(3, 1, Runtime(compile=False), members=2, elites=2, hidden=[1])
        states, actions = torch.tensor(data.observations), torch.tensor(data.actions) / 10 - 2
        zeros = torch.zeros(len(actions))
        self.observe(Transitions(states[:-1], actions, states[1:], zeros, zeros.bool()))
        self.bias, self.std = torch.tensor(bias, dtype=torch.float64), std

    def forward(self, state, action, members):
        change = (action * torch.tensor(GAIN) + self.bias).expand(2, -1, -1)
        mean = self.targets.standardize(torch.nn.functional.pad(change, (0, 1)))
        return Outputs(mean, (self.std * self.targets.inverse_std).log().expand_as(mean), None)


class Linear(Value):
    smooth = True

    def forward(self, states):
        return 30 * states[..., 0] + states[..., 1]


def test_a_bias_grows_linearly_with_the_horizon():
    episodes = [episode(50), episode(4), episode(30)]
    model = Known(episodes[0], bias=(0.02, 0, 0))
    found = diagnose(model, None, episodes, TASK, horizon=8)
    # One of the two dimensions that move is off.
    slope = 0.02 / episodes[0].observations[:-1, 0].std() / math.sqrt(2)
    np.testing.assert_allclose(found.error_by_horizon, slope * np.arange(1, 9))
    np.testing.assert_allclose(found.error_by_dimension, [0.02, 0, 0], atol=1e-12)
    np.testing.assert_allclose(found.no_change_by_dimension, GAIN / math.sqrt(3), rtol=0.15)
    drift = 0.02 * np.arange(9)
    np.testing.assert_allclose(found.predictions[1, :, 0, 0], found.truth[8:17, 0] + drift)
    assert found.value_weights == {}


def test_the_horizon_is_cut_to_the_longest_episode():
    found = diagnose(Known(episode(50)), None, [episode(1), episode(3)], TASK)
    np.testing.assert_allclose(found.error_by_horizon, np.zeros(3), atol=1e-12)


@pytest.mark.parametrize("sureness", [1, 2])
def test_coverage_of_a_calibrated_and_an_overconfident_model(sureness):
    data = episode(1000, noise=0.3)
    found = diagnose(Known(data, std=0.3 / sureness), None, [data], TASK, horizon=1)
    expected = 2 * stats.norm.cdf(stats.norm.ppf(0.5 + LEVELS / 2) / sureness) - 1
    np.testing.assert_allclose(found.coverage["disagreement and noise"], expected, atol=0.035)
    assert not found.coverage["elites' disagreement"].any()


def test_weights_are_squared_slopes_in_units_of_the_targets():
    data, value = episode(50), Linear()
    value.updates = 1
    weights = diagnose(Known(data, bias=(0.1, 1, 0)), value, [data], TASK).value_weights
    np.testing.assert_allclose(list(weights.values()), [[0.9, 0.1, 0]] * 3, atol=1e-9)
