"""Small eager parts, and data with a known answer."""

import torch

from mbrl.data import ReplayBuffer, Transitions
from mbrl.dynamics import Ensemble
from mbrl.nn import Runtime
from mbrl.value import Value


def eager(device="cpu"):
    return Runtime(device, "fp32", compile=False)


def small_model(runtime=None, **settings):
    settings = {"members": 3, "elites": 2, "hidden": (32, 32)} | settings
    return Ensemble(2, 1, runtime or eager(), **settings)


def linear_system(count, noise=0.0, offset=0.0):
    """s′ = s + (0.1 s₁, 0.2 a) + noise, reward s₀ − a, ending where s₀ > 1."""
    state = torch.randn(count, 2, dtype=torch.float64)
    action = 2 * torch.rand(count, 1, dtype=torch.float64) - 1
    change = torch.cat([0.1 * state[:, 1:], 0.2 * action], 1) + noise * torch.randn_like(state)
    reward = state[:, 0] - action[:, 0]
    return Transitions(state + offset, action, state + offset + change, reward, state[:, 0] > 1)


def filled_buffer(data, capacity=None, device="cpu"):
    buffer = ReplayBuffer(2, 1, capacity or len(data.state), device)
    buffer.add(data.pack())
    return buffer


class GivenValue(Value):
    smooth = True

    def __init__(self, function):
        super().__init__()
        self.function, self.updates = function, 1

    def forward(self, states):
        return self.function(states)
