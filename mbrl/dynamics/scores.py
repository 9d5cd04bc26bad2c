"""How well a model agrees with real transitions."""

import torch
from torch import Tensor

from mbrl.data import Transitions
from mbrl.dynamics.ensemble import Ensemble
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
