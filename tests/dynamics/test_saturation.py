import math

import pytest
import torch
from small_parts import eager, filled_buffer, linear_system, small_model

from mbrl.dynamics import Fitter
from mbrl.dynamics.saturation import Saturation
from mbrl.losses import mse, robust
from mbrl.nn import Runtime

INF = math.inf


def clipped_system(count):
    """The second state moves by the action, and stops at ±0.5."""
    data = linear_system(count)
    state = torch.stack([data.state[:, 0], data.state[:, 1].clamp(-0.5, 0.5)], 1)
    after = torch.cat([data.next_state[:, :1], (state[:, 1:] + data.action).clamp(-0.5, 0.5)], 1)
    return data._replace(state=state, next_state=after)


@pytest.mark.parametrize("pieces", [1, 7, 1000])
def test_limits_are_the_extremes_that_recur(pieces):
    states = torch.randn(1000, 4, dtype=torch.float64)
    states[:, 1].clamp_(-1, 1.5)
    states[:, 2].clamp_(min=0)
    states[:, 3] = 7
    saturation = Saturation(4)
    for piece in states.tensor_split(pieces):
        saturation.update(piece)
    assert saturation.limits.tolist() == [[-INF, -1, 0, 7], [INF, 1.5, INF, 7]]


def test_one_value_beyond_a_limit_lifts_it():
    saturation = Saturation(1)
    saturation.update(torch.zeros(100, 1, dtype=torch.float64))
    saturation.update(torch.zeros(0, 1, dtype=torch.float64))
    saturation.update(torch.ones(1, 1, dtype=torch.float64))
    assert saturation(torch.tensor([[-5.0], [5.0]]).double()).tolist() == [[0], [5]]


@pytest.mark.parametrize("compile", [False, True])
def test_only_a_prediction_past_the_limit_that_the_truth_is_on_costs_nothing(compile):
    runtime = Runtime(precision="fp32", compile=compile)
    model = small_model(runtime, noise="none", target="state", saturation=True)
    data = clipped_system(500)
    data = data._replace(next_state=data.next_state * torch.tensor([0, 1]))
    model.observe(data)
    model.net.weights[-1].detach().zero_()
    model.net.biases[-1].detach()[..., 1] = model.targets.standardize(torch.tensor(0.75))[1]
    objective = Fitter(model, mse, runtime).objective

    def errors(*columns):
        batch = type(data)(*columns)
        return objective(batch, model(batch.state, batch.action))[1][0, :, 1]

    truth = data.next_state[:, 1]
    expected = torch.where(truth == 0.5, 0, 0.75 - truth) / truth.std(correction=0)
    assert runtime.compile(errors)(*data).tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_a_fit_is_better_for_knowing_the_limits_and_its_samples_keep_them():
    errors, data, test = {}, clipped_system(2000), clipped_system(1000)
    for saturation in (False, True):
        model = small_model(noise="residual", saturation=saturation)
        fitter = Fitter(model, robust, eager(), learning_rate=5e-3, patience=None, max_epochs=8)
        fitter.refit(filled_buffer(data))
        sampled = model.step(test.state, test.action).next_state[:, 1]
        assert (sampled.abs().max() == 0.5) == saturation
        errors[saturation] = (sampled - test.next_state[:, 1]).abs().mean()
    assert errors[True] < 0.7 * errors[False]
