"""Moving averages of weights."""

import torch
from torch import nn


@torch.no_grad()
def move_towards(average: nn.Module, current: nn.Module, rate: float) -> None:
    for follower, leader in zip(average.parameters(), current.parameters(), strict=True):
        follower.add_(leader - follower, alpha=rate)
