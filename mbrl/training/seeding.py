"""Random streams that follow from a run's seed and do not disturb each other."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

TRAINING, EVALUATION = 0, 1


def episode_seed(seed: int, stream: int, episode: int) -> int:
    return int(np.random.SeedSequence([seed, stream, episode]).generate_state(1)[0])


def random_state() -> list[Tensor]:
    """The state of torch's generators: the CPU's, then those of any GPUs in use."""
    gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    return [torch.get_rng_state(), *gpus]


def restore_random_state(state: list[Tensor]) -> None:
    torch.set_rng_state(state[0])
    for gpu, gpu_state in enumerate(state[1 : 1 + torch.cuda.device_count()]):
        torch.cuda.set_rng_state(gpu_state, gpu)


@contextmanager
def separate_stream(seed: int) -> Iterator[None]:
    """Whatever the block draws, the draws after it are the same."""
    torch_state, numpy_state = random_state(), np.random.get_state()
    python_state = random.getstate()
    torch.manual_seed(seed)
    try:
        yield
    finally:
        restore_random_state(torch_state)
        np.random.set_state(numpy_state)
        random.setstate(python_state)
