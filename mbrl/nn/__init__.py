"""Networks, optimiser and compilation."""

from mbrl.nn.adam import Adam
from mbrl.nn.mlp import StackedMLP
from mbrl.nn.normalizer import Decorrelator, Normalizer
from mbrl.nn.runtime import Runtime

__all__ = ["Adam", "Decorrelator", "Normalizer", "Runtime", "StackedMLP"]
