import torch
from small_parts import eager

from mbrl.agents import SAC
from mbrl.value import ValueNetwork, gradient_and_hvp


def test_the_value_net_learns_a_large_quadratic_with_its_slope_and_curvature():
    learner = SAC(2, 1, eager())
    value = ValueNetwork(learner, eager(), hidden=(32, 32), learning_rate=5e-3, update_every=1)
    curvature = -100 * torch.tensor([[2.0, 1], [1, 4]])
    for _ in range(800):
        states = torch.randn(128, 2)
        value.learn(states, 5000 + 0.5 * (states @ curvature * states).sum(-1))
    states, directions = 0.7 * torch.randn(200, 2), torch.randn(1, 200, 2)
    slope, product = gradient_and_hvp(value, states, directions)
    assert (slope - states @ curvature).norm() < 0.1 * slope.norm()
    assert (product - directions @ curvature).norm() < 0.25 * product.norm()
