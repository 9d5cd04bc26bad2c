"""One PETS action on cart-pole: 350 plans, 20 particles, 15 steps, 5 rounds, 5 nets of 4 × 200.

Ended particles cost nothing, and under an unfitted model nearly all would end at once. So the model
is fitted to random steps first, and plans start upright, where the fewest end.
"""

import torch
from turns import Turns

from mbrl.agents.pets import PETS
from mbrl.agents.planners import CEM
from mbrl.data import ReplayBuffer
from mbrl.dynamics import Ensemble, Fitter
from mbrl.envs.cartpole import CartPole, reward_rule, termination_rule
from mbrl.envs.task import Task
from mbrl.losses import mle
from mbrl.nn import Runtime

STEPS = 1000


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    runtime = Runtime()
    model = Ensemble(4, 1, runtime, termination_rule=termination_rule, reward_rule=reward_rule)
    fitter, planner = Fitter(model, mle, runtime), CEM(plans=350, iterations=5)
    agent = PETS(ReplayBuffer(4, 1, STEPS), fitter, planner, runtime, horizon=15, particles=20)
    task = Task(CartPole())
    task.reset(0)
    for step in range(1, STEPS):
        experience = task.step(torch.empty(1).uniform_(-1, 1).numpy())
        agent.observe(experience)
        if experience.terminated:
            task.reset(step)
    agent.update()
    observation = task.reset(0)
    turns = Turns()
    while True:
        agent.act(observation, explore=True)
        turns.end_turn()


if __name__ == "__main__":
    main()
