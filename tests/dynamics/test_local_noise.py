import pytest
import torch
from small_parts import eager, filled_buffer, linear_system, small_model

from mbrl.dynamics import Fitter
from mbrl.losses import mle


def fitted(noise_by_half, patience=None):
    """To a system whose noise has one deviation where s₀ < 0 and another elsewhere."""
    data = linear_system(4000)
    deviation = torch.tensor(noise_by_half)[(data.state[:, :1] > 0).long()]
    noisy = data.next_state + deviation * torch.randn_like(data.state)
    model = small_model(noise="local")
    fitter = Fitter(model, mle, eager(), learning_rate=5e-3, max_epochs=12, patience=patience)
    fitter.refit(filled_buffer(data._replace(next_state=noisy)))
    return model


def spread_and_doubt(model, place):
    state = torch.tensor([place, 0.0], dtype=torch.float64).expand(4000, 2)
    outcome, doubt = model.doubted_step(state, torch.zeros(4000, 1))
    return outcome.next_state.std(0).mean().item(), doubt.mean().item()


@pytest.mark.parametrize("patience", [None, 50])
def test_samples_have_the_local_noise_with_its_margin_and_doubt_is_its_excess(patience):
    model = fitted([0.1, 0.3], patience)
    # The variances are 0.2 and 1.8 times their average, and the geometric mean of those is 0.6.
    assert spread_and_doubt(model, -1) == pytest.approx((0.15, 0), rel=0.2)
    assert spread_and_doubt(model, 1) == pytest.approx((0.45, 1.2), rel=0.3)


def test_even_noise_raises_next_to_no_doubt():
    model, data = fitted([0.2, 0.2]), linear_system(1000)
    assert model.doubted_step(data.state, data.action)[1].mean() < 0.05
