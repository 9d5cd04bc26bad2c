"""`second_order` on Hopper over a prefilled buffer, 250 steps a turn: `ours_prefilled.py ROWS`."""

import sys

import torch
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf
from turns import Turns

from mbrl.cli.build import build_agent, build_task
from mbrl.training.loop import Trainer


def main(stored: int) -> None:
    torch.set_num_threads(1)
    overrides = ["env=hopper", f"steps={stored}", "fitter.patience=null", "fitter.max_epochs=10"]
    overrides += ["fitter.first_fit_factor=1", "algorithm.final_rollout_length=1"]
    with initialize_config_module("mbrl.conf"):
        config = OmegaConf.to_container(compose("train", overrides), resolve=True)
    tasks = [build_task(config["env"]) for _ in range(2)]
    agent = build_agent(config, tasks[0])
    never = {"eval_every": 10**9, "progress": False}
    Trainer(agent, *tasks, steps=5000, warmup_steps=5000, **never).run()
    real = agent.buffer.rows.clone()
    while len(agent.buffer) < stored:
        agent.buffer.add(real)
    Trainer(agent, *tasks, steps=10**9, warmup_steps=0, loggers=[Turns()], **never).run()


if __name__ == "__main__":
    main(int(sys.argv[1]))
