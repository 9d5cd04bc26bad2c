"""Which stored states rollouts start from: `sampler(states, value, count) -> indices`."""

from collections.abc import Callable

import torch
from torch import Tensor

from mbrl.value import ValueFunction

Sampler = Callable[[Tensor, ValueFunction, int], Tensor]

_CHUNK = 2048


def uniform(states: Tensor, value: ValueFunction, count: int) -> Tensor:
    """Every one of the states (stored, state_size) alike."""
    return torch.randint(len(states), (count,), device=states.device)


def boltzmann(
    states: Tensor, value: ValueFunction, count: int, beta: float = 0.5, standardize: bool = True
) -> Tensor:
    """p(s) ∝ exp(βV(s))."""
    values = torch.cat([value(chunk) for chunk in states.split(_CHUNK)])
    probabilities = boltzmann_probabilities(values, beta, standardize)
    return torch.multinomial(probabilities, count, replacement=True)


def boltzmann_probabilities(values: Tensor, beta: float, standardize: bool = True) -> Tensor:
    """Raw values run to hundreds and would put all weight on one state, hence `standardize`."""
    values = values.double()
    if standardize:
        values = (values - values.mean()) / values.std(correction=0).clamp(min=1e-12)
    return torch.softmax(beta * values, 0)


def effective_sample_size(indices: Tensor, stored: int) -> Tensor:
    """1 / Σp² for any sampler, estimated without bias in Σp² from how often its draws repeat."""
    counts = torch.bincount(indices).double()
    repeats = (counts * (counts - 1)).sum() / max(1, len(indices) * (len(indices) - 1))
    return 1 / repeats.clamp(min=1 / stored)
