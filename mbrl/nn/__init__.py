"""Networks, optimiser and compilation."""

from mbrl.nn.adam import Adam
from mbrl.nn.mlp import StackedMLP
from mbrl.nn.normalizer import Normalizer
from mbrl.nn.runtime import Runtime

__all__ = ["Adam", "Normalizer", "Runtime", "StackedMLP"]
