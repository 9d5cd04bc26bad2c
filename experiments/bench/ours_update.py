"""Bare SAC updates at Hopper's size: `ours_update.py DEVICE PRECISION MODE UPDATES_PER_TURN`."""

import sys

import torch
from turns import Turns

from mbrl.agents import SAC
from mbrl.data import ReplayBuffer
from mbrl.nn import Runtime


def main(device: str, precision: str, mode: str, updates: int) -> None:
    torch.set_num_threads(1)
    runtime = Runtime(device, precision, compile=mode != "eager", cuda_graphs=mode == "graphed")
    learner, buffer = SAC(11, 3, runtime), ReplayBuffer(11, 3, 10_000, device)
    buffer.add(torch.rand_like(buffer.storage))
    turns = Turns()
    while True:
        for _ in range(updates):
            _, values = learner.learn(buffer.sample(256))
        values.cpu()
        turns.end_turn()


if __name__ == "__main__":
    main(*sys.argv[1:4], int(sys.argv[4]))
