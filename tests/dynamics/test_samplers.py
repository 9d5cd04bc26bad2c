import pytest
import torch

from mbrl.dynamics import boltzmann, uniform
from mbrl.dynamics.samplers import boltzmann_probabilities, effective_sample_size
from mbrl.nn import Runtime

KNOWN = (0.1863, 0.3072, 0.5065)


@pytest.mark.parametrize("compile", [False, True])
def test_probabilities_worked_by_hand(compile):
    def both(values):
        return [boltzmann_probabilities(values, beta, standardize=False) for beta in (0.5, 0)]

    warm, flat = Runtime(compile=compile).compile(both)(torch.arange(3.0))
    assert warm.tolist() == pytest.approx(KNOWN, abs=1e-4)
    assert flat.tolist() == pytest.approx([1 / 3] * 3)


def test_draws_follow_them_and_give_their_effective_size(device):
    states = torch.arange(3.0, device=device)[:, None]
    draws = boltzmann(states, lambda s: s[:, 0], 100_000, standardize=False)
    assert (draws.bincount() / 1e5).tolist() == pytest.approx(KNOWN, abs=0.006)
    size = effective_sample_size(draws, 3).item()
    assert size == pytest.approx(1 / sum(p * p for p in KNOWN), rel=0.01)


def test_standardised_values_have_no_unit():
    values = torch.randn(50, dtype=torch.float64)
    scaled = boltzmann_probabilities(1000 * values + 500, 0.5)
    torch.testing.assert_close(scaled, boltzmann_probabilities(values, 0.5))
    assert boltzmann_probabilities(torch.ones(4), 0.5).tolist() == [0.25] * 4


def test_uniform_draws_have_the_full_effective_size():
    draws = uniform(torch.zeros(5000, 1), None, 20_000)
    assert effective_sample_size(draws, 5000).item() == pytest.approx(5000, rel=0.03)
