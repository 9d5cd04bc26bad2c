from functools import partial

import pytest
import torch
from scipy import stats
from small_parts import eager

from mbrl.agents import SAC
from mbrl.errors import InputError
from mbrl.losses import Prediction, mle, mse, robust, second_order, vagram, vaml
from mbrl.nn import Runtime
from mbrl.value import CriticValue, ValueNetwork

KNOWN = [
    (vaml, 0.0001, (0.108, 0.15)),
    (partial(vagram, form="taylor"), 0.01, (-1, -1.6)),
    (partial(vagram, form="bound"), 4.81, (15, -25.6)),
    (partial(second_order, form="taylor"), 0.0001, (0.108, 0.15)),
    (partial(second_order, form="bound"), 4.8361, (17.47, -22.317)),
    (partial(vagram, form="norm"), 2.193171, (3.419706, -5.836298)),
    (partial(second_order, form="norm"), 2.199113, (3.972055, -5.074090)),
]
LOSSES = [mle, mse, robust, *(loss for loss, _, _ in KNOWN)]


def predict(next_state):
    ones = next_state.new_ones(next_state.shape[-1])
    return Prediction(next_state, ones, torch.zeros_like(next_state))


def wavy(states):
    return (states.sin() * states.roll(1, -1)).sum(-1) + states.square().sum(-1).sqrt()


@pytest.mark.parametrize("compile", [False, True])
def test_values_and_gradients_worked_by_hand(compile, device):
    tensor = partial(torch.tensor, dtype=torch.float64, device=device)
    curvature, slope, true = tensor([[2, 1], [1, 4]]), tensor([1, -1]), tensor([[1, 2]])

    def value(states):
        return 0.5 * (states @ curvature * states).sum(-1) + states @ slope

    def evaluate(error):
        error = error.detach().requires_grad_()
        losses = [loss(predict(true + error), true, value).sum() for loss, _, _ in KNOWN]
        return [(loss.detach(), torch.autograd.grad(loss, error)[0]) for loss in losses]

    results = Runtime(device, compile=compile).compile(evaluate)(tensor([[[0.3, -0.2]]]))
    for (loss, gradient), (_, known_loss, known_gradient) in zip(results, KNOWN, strict=True):
        assert loss.item() == pytest.approx(known_loss)
        assert gradient.flatten().tolist() == pytest.approx(known_gradient)


@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_matches_finite_differences(loss):
    true = torch.randn(4, 3, dtype=torch.float64)
    predicted = (true + 0.3 * torch.randn(2, 4, 3)).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: loss(predict(x), true, wavy), predicted)


def test_robust_is_the_likelihood_of_a_hyperbolic_distribution_with_the_given_deviation():
    unit = stats.genhyperbolic(1, 0.5 * 1.5872, 0, scale=0.5)
    assert unit.std() == pytest.approx(1, abs=1e-4)
    errors, log_std = 3 * torch.randn(2, 1, 50, 1, dtype=torch.float64)
    losses = robust(Prediction(errors, torch.ones(1), log_std / 9), 0 * errors[0], wavy)[0]
    deviation = (log_std / 9).exp().flatten()
    constant = (losses - deviation.log()).numpy() + unit.logpdf(errors.flatten() / deviation)
    assert constant.std() < 1e-9


def test_second_order_uses_the_true_hessian():
    true = torch.randn(1, 5, dtype=torch.float64)
    error = torch.randn(3, 1, 5, dtype=torch.float64)
    hessian = torch.autograd.functional.hessian(wavy, true[0])
    slope = torch.autograd.functional.jacobian(wavy, true[0])
    expected = (error * (slope + 0.5 * error @ hessian)).square().sum(-1)
    torch.testing.assert_close(second_order(predict(true + error), true, wavy), expected)


@pytest.mark.parametrize("form", ["bound", "taylor", "norm"])
def test_second_order_is_vagram_for_a_linear_value(form):
    weights, true, prediction = torch.randn(3), torch.randn(4, 3), predict(torch.randn(2, 4, 3))
    first, second = (
        f(prediction, true, lambda s: s @ weights, form) for f in (vagram, second_order)
    )
    torch.testing.assert_close(first, second)


def test_mle_is_the_gaussian_log_density():
    mean, log_std, true = torch.randn(2, 4, 3), torch.randn(2, 4, 3), torch.randn(4, 3)
    loss = mle(Prediction(mean, torch.full((3,), 2.0), log_std), true, None)
    expected = -stats.norm.logpdf(2 * true, 2 * mean, log_std.exp()).sum(-1)
    assert loss.numpy() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("source", [CriticValue, partial(ValueNetwork, runtime=eager())])
def test_full_humanoid_size_and_no_gradient_for_the_value(source):
    learner = SAC(348, 17, eager(), activation="silu")
    value = source(learner)
    true = torch.randn(256, 348, dtype=torch.float64)
    predicted = (true + torch.randn(7, 256, 348)).requires_grad_()
    loss = second_order(predict(predicted), true, value)
    (loss + vaml(predict(predicted), true, value)).sum().backward()
    assert not torch.allclose(loss, vagram(predict(predicted), true, value), atol=0)
    assert predicted.grad.isfinite().all()
    assert all(weight.grad is None for weight in [*learner.parameters(), *value.parameters()])


def test_a_relu_value_is_refused():
    value = CriticValue(SAC(2, 1, eager(), activation="relu"))
    with pytest.raises(InputError, match="ReLU"):
        second_order(predict(torch.zeros(1, 1, 2)), torch.zeros(1, 2), value)
