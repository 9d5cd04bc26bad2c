"""How well a model and the rules it was given agree with real transitions."""

import torch
from torch import Tensor

from mbrl.data import Transitions
from mbrl.dynamics.ensemble import Ensemble
from mbrl.errors import InputError
from mbrl.value import Value, gradient_and_hvp


@torch.no_grad()
def model_errors(model: Ensemble, data: Transitions, value: Value | None) -> dict[str, Tensor]:
    """One-step errors in the task's units, averaged over the elites, samples and dimensions.

    MAPE is in per cent and skips true values of zero. The value error is |V(f) − V(s′)|.
    """
    predicted, reward = model.decode(data.state, model(data.state, data.action, model.elites).mean)
    if model.reward_rule is not None:
        reward = model.reward_rule(data.state, data.action, data.next_state)
    error = predicted - data.next_state
    nonzero = data.next_state != 0
    relative = torch.where(nonzero, error.abs().mean(0) / data.next_state.abs(), 0)
    scores = {
        "model/mse": error.square().mean(),
        "model/mae": error.abs().mean(),
        "model/rmse": error.square().mean().sqrt(),
        "model/mape": 100 * relative.sum() / nonzero.sum().clamp(min=1),
        "model/reward_mae": (reward - data.reward).abs().mean(),
    }
    if value is None or not value.updates:
        return scores
    scores["model/value_error"] = (value(predicted) - value(data.next_state)).abs().mean()
    if value.smooth:
        slope, curvature = gradient_and_hvp(value, data.next_state, error)
        first, second = (error * slope).abs().sum(), (0.5 * error * curvature).abs().sum()
        scores["model/second_order_share"] = second / (first + second).clamp(min=1e-30)
    return scores


def check_termination_rule(model: Ensemble, data: Transitions) -> None:
    """Refuse a rule that is plainly not the task's. Rare causes it cannot see are tolerated."""
    if model.termination_rule is None:
        return
    ruled, real = model.termination_rule(data.next_state).bool(), data.terminated.bool()
    wrong = int((ruled != real).sum())
    if wrong > max(2, 0.2 * int((ruled | real).sum())):
        raise InputError(
            f"the termination rule disagrees with the task on {wrong} of {len(real)} steps. "
            "Correct it, or set env.termination_rule=null to learn termination."
        )
