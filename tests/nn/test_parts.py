import numpy as np
import pytest
import torch

from mbrl.nn import Adam, Decorrelator, Normalizer, StackedMLP


def test_adam_matches_torch():
    ours, theirs = (torch.linspace(-1, 2, 5).requires_grad_() for _ in range(2))
    optimizer = Adam([ours], 0.05, weight_decay=0.1)
    reference = torch.optim.AdamW([theirs], 0.05, weight_decay=0.1)
    for _ in range(30):
        optimizer.minimize(ours.cos().sum())
        reference.zero_grad()
        theirs.cos().sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("outputs", [1, 3])
def test_stacked_members_are_independent_nets(outputs):
    net, x = StackedMLP([4, 8, 8, outputs], members=3, activation="tanh"), torch.randn(5, 4)
    expected = x
    for layer, (weight, bias) in enumerate(zip(net.weights, net.biases, strict=True)):
        expected = (expected.tanh() if layer else expected) @ weight[2] + bias[2]
    torch.testing.assert_close(net(x)[2], expected)
    torch.testing.assert_close(net(x, members=torch.tensor([2, 0]))[0], expected)


def test_bf16_products_leave_outputs_in_fp32_and_close():
    net, x = StackedMLP([4, 64, 64, 2], dtype=torch.bfloat16), torch.randn(50, 4)
    assert net(x).dtype == torch.float32
    assert 0 < (net(x) - net(x, exact=True)).abs().max() < 3e-3


def test_statistics_merge_to_those_of_all_values_without_losing_digits():
    values = 1e7 + 1e-3 * torch.randn(300, 2, dtype=torch.float64)
    normalizer = Normalizer(2)
    for part in values.split([1, 99, 0, 200]):
        normalizer.update(part)
    assert normalizer.std.numpy() == pytest.approx(np.std(values.numpy(), 0), rel=1e-5)
    assert normalizer(values).std(0, correction=0).tolist() == pytest.approx([1, 1], rel=1e-5)
    assert (normalizer.restore(normalizer.standardize(values)) - values).abs().max() < 1e-8


@pytest.mark.parametrize("level", [0.0, 0.1, 297.3])
def test_a_constant_channel_is_ignored_until_it_has_moved(level):
    normalizer = Normalizer(1)
    for count in (7, 250, 33):
        normalizer.update(torch.full((count, 1), level, dtype=torch.float64))
    assert normalizer(torch.tensor([1e9])) == 0
    normalizer.update(torch.tensor([[level + 1]]))
    assert normalizer(torch.tensor([1e9])) == 10


def test_decorrelated_inputs_have_unit_covariance_however_the_data_arrive():
    mixing = torch.tensor([[1.0, 0.9, 500], [0, 0.4, -200], [0, 0, 300]], dtype=torch.float64)
    values = 1e4 + torch.randn(300, 3, dtype=torch.float64) @ mixing
    decorrelator = Decorrelator(3)
    for part in values.split([1, 99, 0, 200]):
        decorrelator.update(part)
    assert decorrelator.covariance.numpy() == pytest.approx(np.cov(values.numpy().T, bias=True))
    assert np.cov(decorrelator(values).numpy().T, bias=True) == pytest.approx(np.eye(3), abs=0.03)


def test_decorrelation_does_not_magnify_a_repeated_or_constant_channel():
    reading = torch.randn(100, 1, dtype=torch.float64)
    decorrelator = Decorrelator(3)
    decorrelator.update(torch.cat([reading, reading + 297.5, 0 * reading], 1))
    agreeing, apart = torch.tensor([[0, 297.5, 0], [0.1, 297.4, 5]], dtype=torch.float64)
    assert decorrelator(apart).numpy() == pytest.approx(decorrelator(agreeing).numpy(), abs=1e-4)
