"""Losses that weigh the error δ = f(s, a) − s′ by what it does to the value."""

from torch import Tensor

from mbrl.errors import require_choice
from mbrl.losses.prediction import Prediction
from mbrl.value import ValueFunction, gradient, gradient_and_hvp


def vaml(prediction: Prediction, next_state: Tensor, value: ValueFunction) -> Tensor:
    """(V(f) − V(s′))²."""
    return (value(prediction.next_state) - value(next_state)).square()


def vagram(
    prediction: Prediction, next_state: Tensor, value: ValueFunction, form: str = "bound"
) -> Tensor:
    """First order: the terms are δᵢgᵢ, with g = ∇V(s′)."""
    error = prediction.next_state - next_state
    return _combine(error * gradient(value, next_state), form)


def second_order(
    prediction: Prediction, next_state: Tensor, value: ValueFunction, form: str = "bound"
) -> Tensor:
    """Second order: the terms are δᵢ(g + ½Hδ)ᵢ, with H = ∇²V(s′)."""
    error = prediction.next_state - next_state
    slope, curvature = gradient_and_hvp(value, next_state, error)
    return _combine(error * (slope + 0.5 * curvature), form)


def _combine(terms: Tensor, form: str) -> Tensor:
    """`taylor` is (Σt)², in which terms can cancel; `bound` is Σt², in which they cannot.

    `norm` is the root of that, so that a few unpredictable samples do not rule the fit.
    """
    require_choice("form", form, ("bound", "taylor", "norm"))
    if form == "norm":
        return terms.norm(dim=-1)
    return terms.sum(-1).square() if form == "taylor" else terms.square().sum(-1)
