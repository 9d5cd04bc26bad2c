import pytest
import torch
from small_parts import eager, small_model

from mbrl.agents import SVG


def learner_for(model, **settings):
    return SVG(2, 1, eager(), model, hidden=(8, 8), activation="silu", **settings)


def test_the_gradient_through_the_model_matches_finite_differences():
    model = small_model(noise="residual", layer_norm=(1.0, 0.1))
    learner = learner_for(model, horizon=4, critic_layer_norm=True).double()
    learner.critics.weights[-1].detach().normal_()
    states = torch.randn(6, 2, dtype=torch.float64)

    def objective():
        torch.manual_seed(1)
        return learner.soft_return(learner.imagine(states)).mean()

    weight = learner.policy.net.weights[0]
    direction = torch.randn_like(weight)
    slope = (torch.autograd.grad(objective(), weight)[0] * direction).sum()
    weight.detach().add_(1e-6 * direction)
    above = objective()
    weight.detach().sub_(2e-6 * direction)
    assert slope.item() == pytest.approx((above - objective()).item() / 2e-6, rel=1e-5)


def test_returns_stop_at_terminations_and_keep_the_order_of_their_starts():
    model = small_model(
        noise="none",
        termination_rule=lambda states: states[:, 0] >= 6,
        reward_rule=lambda state, action, next_state: torch.ones(len(state)),
    )
    model.net.weights[-1].detach().zero_()
    model.net.biases[-1].detach().fill_(1)
    learner = learner_for(model, horizon=3, discount=0.5, initial_temperature=1e-12)
    rollout = learner.imagine(torch.arange(6.0)[:, None].expand(6, 2).double())
    assert rollout.rewards.tolist() == pytest.approx([1.75, 1.75, 1.75, 1.75, 1.5, 1])
    assert rollout.last_weight.tolist() == [0.125, 0.125, 0.125, 0, 0, 0]
    assert rollout.last_state[:, 0].tolist() == [3, 4, 5, 6, 7, 8]
