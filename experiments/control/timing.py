"""Times the solvers, one IDHP step and the slowest whole commands. Run it on an idle machine."""

import subprocess
import tempfile
import time
import timeit
from functools import partial

import numpy as np
from tables import CONTROL, write_table

from mbrl.control import IDHP, StochasticLQ, WaveletRate, lq_exact, lq_q_learning, short_period

COMMANDS = (
    "method=adgdhp problem=nonlinear",
    "method=adgdhp problem=nonlinear method.plant=learned",
    "method=idhp problem=pitch",
    "method=idhp_wavelet problem=pitch",
)


def idhp_steps(rate, steps=6000):
    controller, plant, state = IDHP(3, 1, [1], 0.02, 15, actor_rate=rate), short_period(), [0] * 3
    for step in range(steps):
        reference, began = 5 * np.sin(0.008 * np.pi * step), time.perf_counter()
        action = controller.step(state, reference)
        yield time.perf_counter() - began
        state = plant @ np.concatenate([state, action])


def timings():
    for name in ("lq2", "lq3"):
        problem = StochasticLQ.example(name)
        yield f"lq_exact, {name}", timeit.repeat(partial(lq_exact, problem), number=1)
        for samples in (200, 1):
            solve = partial(lq_q_learning, problem, samples)
            yield f"lq_q_learning, {name}, samples={samples}", timeit.repeat(solve, number=1)
    yield "IDHP.step, constant rate", list(idhp_steps(0.1))
    yield "IDHP.step, wavelet rule", list(idhp_steps(WaveletRate()))
    for arguments in COMMANDS:
        with tempfile.TemporaryDirectory() as folder:
            command = [*CONTROL, *arguments.split(), f"run_dir={folder}/run"]
            run = partial(subprocess.run, command, check=True)
            yield f"mbrl-control {arguments}", [timeit.timeit(run, number=1)]


if __name__ == "__main__":
    write_table(
        "timing",
        (
            {"what": what, "count": len(s), "median_s": np.median(s), "p99_s": np.quantile(s, 0.99)}
            for what, s in timings()
        ),
    )
