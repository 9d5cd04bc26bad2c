"""SAC's policy and the value net's Hessian-vector product, against the exact LQ solution.

SAC has its default settings. The value net learns from SAC's soft values as it does in `Dyna`, but
at every update. `hvp/fitted` is of a second net, which is shown the exact value of the same states.
Errors are relative, on states spread evenly over the task's starts.
"""

import gymnasium as gym
import torch
from tables import SEEDS, write_table

from mbrl.agents import SAC, ModelFree
from mbrl.control import lq_exact
from mbrl.data import ReplayBuffer
from mbrl.envs.task import Task
from mbrl.nn import Runtime
from mbrl.training.loop import Trainer
from mbrl.value import ValueNetwork, gradient_and_hvp

STEPS, PROBES, DRAWS = 10_000, 1000, 100


def distance(found, true):
    return float((found - true).norm() / true.norm())


def measure(name, seed):
    torch.manual_seed(seed)
    task, eval_task = (Task(gym.make(f"mbrl.envs.lq:{name.upper()}-v0")) for _ in range(2))
    exact, n = lq_exact(task.env.unwrapped.problem), task.state_size
    k2, gain = torch.from_numpy(exact.K2), torch.from_numpy(exact.gain)
    runtime, eager = Runtime(), Runtime(compile=False)
    sac = SAC(n, task.action_size, runtime)
    learned, fitted = (ValueNetwork(sac, eager, update_every=1) for _ in range(2))
    learn = sac.learn

    def learn_values_too(rows):
        metrics, soft_values = learn(rows)
        states = rows[:, :n]
        learned.learn(states, soft_values)
        fitted.learn(states, -sac.scaled((states @ k2 * states).sum(-1)))
        return metrics, soft_values

    sac.learn = learn_values_too
    agent = ModelFree(sac, ReplayBuffer(n, task.action_size, STEPS, runtime.device))
    Trainer(agent, task, eval_task, steps=STEPS, warmup_steps=500, seed=seed).run()

    states = 2 * torch.rand(PROBES, n, dtype=torch.float64) - 1
    directions = torch.randn(1, PROBES, n, dtype=torch.float64)
    # SAC maximises rewards divided by `reward_size`, with actions divided by their limit.
    product, limit = -2 * directions @ k2 / sac.reward_size, task.high.item()
    with torch.no_grad():
        actions = limit * sac.best_action(states).double()
        draws = limit * torch.stack([sac.sample_action(states) for _ in range(DRAWS)])
        temperature = float(sac.log_temperature.exp() * sac.reward_size)
    return {
        "problem": name,
        "seed": seed,
        "gain": distance(torch.linalg.lstsq(states, actions).solution.T, gain),
        "action": distance(actions, states @ gain.T),
        "temperature": temperature,
        "variance_ratio": float(draws.var(0).mean()) / (temperature / 2 / exact.Q[-1, -1]),
        "hvp/learned": distance(gradient_and_hvp(learned, states, directions)[1], product),
        "hvp/fitted": distance(gradient_and_hvp(fitted, states, directions)[1], product),
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    write_table("deep", (measure(name, seed) for name in ("lq2", "lq3") for seed in SEEDS[:2]))
