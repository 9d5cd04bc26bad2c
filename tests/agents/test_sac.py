import pytest
import torch
from small_parts import eager, linear_system
from torch import distributions

from mbrl.agents import SAC
from mbrl.agents.policy import squash
from mbrl.nn import Runtime


def test_log_density_matches_torch_and_survives_saturation():
    mean, log_std, noise = 0.5 * torch.randn(3, 20, 2, dtype=torch.float64)
    action, log_prob = squash(mean, log_std, noise)
    squashed = distributions.TransformedDistribution(
        distributions.Normal(mean, log_std.exp()), distributions.TanhTransform()
    )
    torch.testing.assert_close(log_prob, squashed.log_prob(action).sum(-1))
    _, saturated = squash(torch.tensor([[500.0], [-500]]), torch.zeros(1), torch.zeros(1))
    assert saturated.tolist() == pytest.approx([997.695] * 2, abs=1e-3)


@pytest.mark.parametrize(("terminated", "expected"), [(False, 2.0), (True, 1.0)])
def test_values_bootstrap_unless_the_episode_terminated(terminated, expected):
    settings = {"discount": 0.5, "target_rate": 0.2, "initial_temperature": 1e-6}
    learner = SAC(2, 1, eager(), hidden=(16,), learning_rate=0.01, **settings)
    data = linear_system(64)._replace(
        reward=torch.ones(64), terminated=torch.full((64,), terminated)
    )
    for _ in range(200):
        _, values = learner.learn(data.pack())
    assert values.mean().item() == pytest.approx(expected, abs=0.15)


def test_compiled_updates_match_eager_ones(monkeypatch, device):
    rows, results = linear_system(64).pack().to(device), []
    # Compiled code has its own random numbers, so both get the same fixed noise.
    noise = torch.randn(64, 1, device=device)
    monkeypatch.setattr(torch, "randn_like", lambda like: noise)
    for compile in (False, True):
        torch.manual_seed(0)
        learner = SAC(2, 1, Runtime(device, "fp32", compile), hidden=(32, 32))
        results.append([[learner.learn(rows) for _ in range(5)], learner.state_dict()])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


def test_the_final_policy_is_the_moving_average_of_the_trained_one():
    learner = SAC(2, 1, eager(), hidden=(8,), learning_rate=0.01, average_rate=0.25)
    expected = learner.policy.net.weights[0].detach().clone()
    for _ in range(5):
        learner.learn(linear_system(64).pack())
        expected = 0.75 * expected + 0.25 * learner.policy.net.weights[0].detach()
    torch.testing.assert_close(learner.final_policy.net.weights[0], expected)
    state = torch.tensor([[0.3, -1.0]], dtype=torch.float64)
    assert learner.act(state[0].numpy(), False) == learner.final_policy(state).item()
    assert learner.act(state[0].numpy(), False) != learner.policy(state).item()


def test_only_penalties_are_limited():
    learner = SAC(2, 1, eager(), penalty_limit=30)
    learner.reward_size.fill_(2)
    assert learner.scaled(torch.tensor([-1000.0, -4, 1000])).tolist() == [-30, -2, 500]
