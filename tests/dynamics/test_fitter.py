import numpy as np
import pytest
import torch
from small_parts import GivenValue, eager, filled_buffer, linear_system, small_model

from mbrl.dynamics import Fitter
from mbrl.dynamics.scores import model_errors
from mbrl.errors import DivergedError, InputError
from mbrl.losses import mle, mse, second_order, vagram

QUICK = {"learning_rate": 5e-3, "batch_size": 64, "max_epochs": 6}


def fit(model, loss, data, value=None, **settings):
    fitter = Fitter(model, loss, eager(), value, **QUICK | settings)
    return fitter, fitter.refit(filled_buffer(data))


@pytest.mark.parametrize(("target", "limit"), [("difference", 0.01), ("state", 0.05)])
def test_learns_state_reward_and_termination_far_from_zero(target, limit):
    model = small_model(noise="none", target=target)
    _, scores = fit(model, mse, linear_system(1000, offset=1e8))
    test = linear_system(1000, offset=1e8)
    step = model.step(test.state, test.action)
    assert scores["model/mae"] < limit
    assert (step.next_state - test.next_state).abs().mean() < limit
    assert (step.reward - test.reward).abs().mean() < 0.06
    assert (step.terminated == test.terminated).float().mean() > 0.93


@pytest.mark.parametrize(("noise", "loss"), [("learned", mle), ("learned", mse), ("residual", mle)])
def test_sampled_noise_is_the_true_noise(noise, loss):
    model = small_model(noise=noise)
    fit(model, loss, linear_system(2000, noise=0.05), patience=None, max_epochs=12)
    test = linear_system(4000)
    spread = (model.step(test.state, test.action).next_state - test.next_state).std(0)
    assert spread.tolist() == pytest.approx([0.05, 0.05], rel=0.2)


def test_the_linear_part_is_least_squares_on_the_training_rows_alone():
    model, data = small_model(linear=True), linear_system(500, noise=0.05, offset=1e6)
    fitter, _ = fit(model, mle, data, max_epochs=1)
    for last_layer in (model.net.weights[-1], model.net.biases[-1]):
        last_layer.detach().zero_()
    kept = np.setdiff1d(range(500), fitter.holdout.slots)
    features = np.c_[data.state - 1e6, data.action, np.ones(500)]
    changes = (data.next_state - data.state).numpy()
    solution = np.linalg.lstsq(features[kept], changes[kept], rcond=None)[0]
    predicted, _ = model.decode(data.state, model(data.state, data.action).mean[0])
    assert (predicted - data.state).detach().numpy() == pytest.approx(features @ solution, abs=1e-6)


def test_with_a_linear_part_copies_are_exact_and_the_nets_learn_the_rest():
    def curved(count):
        data = linear_system(count)
        after = torch.cat([data.state[:, 1:], data.state[:, 1:] + data.action.square()], 1)
        return data._replace(next_state=after)

    model, test = small_model(linear=True, noise="none"), curved(200)
    fit(model, mse, curved(1000))
    copy, rest = (model.step(test.state, test.action).next_state - test.next_state).abs().mean(0)
    assert copy < 1e-6 and rest < 0.04  # The best line leaves 0.26.


def test_with_a_linear_part_the_noise_is_right_after_one_epoch():
    data = linear_system(1000)
    noise = torch.randn(1000, 2) * torch.tensor([0, 0.05])
    model = small_model(linear=True, noise="learned")
    fit(model, mle, data._replace(next_state=data.next_state + noise), max_epochs=1)
    exact, noisy = (model.step(data.state, data.action).next_state - data.next_state).std(0)
    assert exact < 1e-3 and noisy.item() == pytest.approx(0.05, rel=0.2)


def test_a_linear_part_bears_repeated_and_constant_channels():
    data = linear_system(300)
    state, after = (values[:, :1].repeat(1, 2) for values in (data.state, 0.9 * data.state))
    data = data._replace(state=state, next_state=after, action=0 * data.action)
    _, scores = fit(small_model(linear=True), mle, data, max_epochs=1)
    assert scores["model/mae"] < 1e-6


def test_a_fitter_can_be_built_where_gradients_are_off():
    with torch.no_grad():
        assert Fitter(small_model(), mle, eager()).objective.fits_noise


def test_a_task_that_never_ended_never_ends_in_the_model():
    model, data = small_model(), linear_system(2000)
    model.observe(data._replace(terminated=torch.zeros(2000)))
    assert not model.step(data.state, data.action).terminated.any()


def test_held_out_samples_are_never_trained_on_and_elites_are_the_best():
    fitter = Fitter(small_model(), mle, eager(), **QUICK | {"max_epochs": 1})
    trained, train_batch = set(), fitter.train_batch
    fitter.train_batch = lambda rows, slots: (
        trained.update(slots.tolist()) or train_batch(rows, slots)
    )
    buffer = filled_buffer(linear_system(100), capacity=200)
    fitter.refit(buffer)
    buffer.add(linear_system(100).pack())
    fitter.refit(buffer)
    assert trained.isdisjoint(fitter.holdout.slots.tolist()) and max(trained) > 190
    scores = fitter.validate(buffer.rows[fitter.holdout.slots])
    assert scores.argmax() not in fitter.model.elites


def test_stops_early_on_noise():
    _, scores = fit(small_model(), mle, linear_system(200, noise=10), max_epochs=100, patience=2)
    assert scores["model/epochs"] < 20


def test_a_value_aware_fit_does_not_depend_on_the_size_of_the_value():
    errors = []
    for size in (2.0**-10, 2.0**10):
        torch.manual_seed(0)
        value = GivenValue(lambda s, size=size: size * s.square().sum(-1))
        _, scores = fit(small_model(), second_order, linear_system(300), value, max_epochs=1)
        errors.append([scores[f"model/{name}"].item() for name in ("mae", "reward_mae")])
    assert errors[0] == pytest.approx(errors[1], rel=1e-3)


def test_a_small_value_aware_model_spends_itself_on_what_the_value_needs():
    value, errors = GivenValue(lambda s: s[..., 0]), {}
    data = linear_system(1000)
    for loss in (mse, vagram):
        rules = {"termination_rule": lambda s: s[:, 0] > 99, "reward_rule": lambda s, a, n: a[:, 0]}
        model = small_model(hidden=(1,), noise="none", **rules)
        never = data._replace(terminated=torch.zeros(1000))
        fit(model, loss, never, value, learning_rate=0.03)
        errors[loss] = model(data.state, data.action).mean[..., 0].detach()
        errors[loss] = (errors[loss] - data.state[:, 1]).square().mean()
    assert errors[vagram] < 0.5 * errors[mse]


def test_model_errors_match_their_definitions():
    model, data = small_model(noise="none"), linear_system(50)
    for weight in model.net.weights[-1], model.net.biases[-1]:
        weight.detach().zero_()
    error = data.state - data.next_state
    scores = model_errors(model, data, GivenValue(lambda s: 0.5 * s.square().sum(-1)))
    first, second = (error * data.next_state).abs().sum(), 0.5 * error.square().sum()
    expected = {
        "mse": error.square().mean(),
        "rmse": error.square().mean().sqrt(),
        "mae": error.abs().mean(),
        "mape": 100 * (error / data.next_state).abs().mean(),
        "value_error": 0.5 * (data.state**2 - data.next_state**2).sum(-1).abs().mean(),
        "second_order_share": second / (first + second),
    }
    for name, number in expected.items():
        assert scores[f"model/{name}"].item() == pytest.approx(number.item())


def test_a_wrong_termination_rule_is_refused():
    with pytest.raises(InputError, match="termination rule disagrees"):
        fit(small_model(termination_rule=lambda s: s[:, 0] < -1), mle, linear_system(200))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"termination_rule": lambda s: s[0] > 1}, r"termination rule .* 3 rows .* \(2,\)"),
        ({"termination_rule": lambda s: s.numpy()[:, 0] > 1}, "gave ndarray"),
        ({"reward_rule": lambda s, a, after: -(a**2)}, r"reward rule .* \(3, 1\)"),
        ({"reward_rule": lambda s, a, after: -s.square().sum()}, r"gave shape \(\)"),
    ],
)
def test_a_rule_that_is_not_batched_is_refused_at_once(rules, message):
    with pytest.raises(InputError, match=message):
        small_model(**rules)


def test_a_loss_of_the_wrong_shape_or_not_finite_is_named():
    with pytest.raises(InputError, match="per member and sample"):
        Fitter(small_model(), lambda *given: mse(*given).mean(), eager())
    with pytest.raises(DivergedError, match="model's loss"):
        fit(small_model(), lambda *given: mse(*given) * torch.nan, linear_system(50))
