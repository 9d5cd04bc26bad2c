"""State-value functions and their derivatives."""

from mbrl.value.derivatives import ValueFunction, gradient, gradient_and_hvp
from mbrl.value.sources import CriticValue, Value, ValueNetwork

__all__ = [
    "CriticValue",
    "Value",
    "ValueFunction",
    "ValueNetwork",
    "gradient",
    "gradient_and_hvp",
]
