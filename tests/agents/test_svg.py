import math

import pytest
import torch
from small_parts import eager, small_model

from mbrl.agents import SVG
from mbrl.data import ReplayBuffer
from mbrl.errors import InputError
from mbrl.nn import Runtime


def learner_for(model, **settings):
    return SVG(2, 1, eager(), model, hidden=(8, 8), activation="silu", **settings)


@pytest.mark.parametrize(("noise", "caution"), [("residual", 0), ("local", 0.5)])
def test_the_gradient_through_the_model_matches_finite_differences(noise, caution):
    model = small_model(noise=noise, layer_norm=(1.0, 0.1))
    if caution:
        model.local_noise.usual_log_ratio.fill_(-2)
    learner = learner_for(model, horizon=4, critic_layer_norm=True, caution=caution).double()
    if caution:
        learner.current_caution.fill_(caution)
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


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize(("limit", "steepest"), [(None, 97), (2, 50)])
def test_a_rollout_s_gradient_is_limited_to_a_multiple_of_the_mean(limit, steepest, compile):
    model = small_model(reward_rule=lambda state, action, after: state[:, 0] * action[:, 0])
    learner = learner_for(model, horizon=1, initial_temperature=1e-12, gradient_limit=limit)
    slopes = torch.tensor([0, 1, -2, 97], dtype=torch.float64)

    def by_the_mean_action(states):
        rollout = learner.imagine(states)
        bias = learner.policy.net.biases[-1]
        return rollout.action.detach(), torch.autograd.grad(rollout.rewards.sum(), bias)[0]

    run = Runtime(compile=compile).compile(by_the_mean_action)
    action, gradient = run(slopes[:, None].repeat(1, 2))
    expected = torch.tensor([0.0, 1, -2, steepest]) @ (1 - action.square())
    assert gradient[0, 0, 0].item() == pytest.approx(expected.item(), rel=1e-4)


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


@pytest.mark.parametrize(
    ("ends", "reward_range", "failure"),
    [(False, (1, 3), 2), (False, (-1, 3), -2), (True, (-1, 3), 0), (True, (-3, -1), -6)],
)
def test_a_doubted_step_may_fail_and_then_earns_the_lowest_value(ends, reward_range, failure):
    model = small_model(
        noise="local",
        termination_rule=lambda states: states[:, 0] > math.inf,
        reward_rule=lambda state, action, next_state: torch.ones(len(state)),
    )
    model.has_terminated.fill_(ends)
    model.local_noise.forward = lambda features: (0 * features[..., :2], 0 * features[..., 0] + 2)
    settings = {"horizon": 2, "discount": 0.5, "initial_temperature": 1e-12}
    learner = learner_for(model, caution=1, **settings)
    learner.current_caution.fill_(math.log(2))
    learner.reward_range.copy_(torch.tensor(reward_range))
    rollout = learner.imagine(torch.zeros(2, 2, dtype=torch.float64))
    # Each step earns 1, and then fails three times in four.
    step = 1 + 0.5 * 0.75 * failure
    assert rollout.rewards.tolist() == pytest.approx([step + step / 8] * 2)
    assert rollout.last_weight.tolist() == pytest.approx([1 / 64] * 2)


@pytest.mark.parametrize(
    ("steps", "failures", "share"),
    [
        (900, range(9), 0),
        (1500, range(9), 1 / 4),
        (4000, range(2000, 2009), 1),
        (4000, [1999, 2000, 3999], 1 / 2),
        (4000, range(2000), 0),
    ],
)
def test_caution_grows_with_the_steps_and_with_recent_failures(steps, failures, share):
    learner = learner_for(small_model(noise="local"), caution=0.2, caution_growth=(1000, 3000))
    buffer, rows = ReplayBuffer(2, 1, 5000), torch.zeros(steps, 7)
    rows[list(failures), -1] = 1
    buffer.add(rows)
    learner.calibrate(buffer)
    assert learner.current_caution.item() == pytest.approx(0.2 * share)


def test_caution_is_refused_for_a_model_that_has_no_doubt():
    with pytest.raises(InputError, match=r"model\.noise=local"):
        learner_for(small_model(noise="residual"), caution=0.1)
