"""Logs of plants whose laws are known."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from mbrl.identify.fitting import fit_plant
from mbrl.identify.log import Log
from mbrl.identify.storage import save_fit

_FITTED = tempfile.TemporaryDirectory(prefix="mbrl-tests-")


def tank(rows=600, delay=0, noise=0.02, valve=lambda u: u, seed=0):
    """y' = 0.8 y + 0.4 valve(u, `delay` steps ago) + 0.1 d + noise, with u between 1 and 5."""
    rng = np.random.default_rng(seed)
    u = rng.uniform(1, 5, rows).repeat(3)[:rows]
    d = rng.uniform(-1, 1, rows).repeat(7)[:rows]
    y = np.full(rows, 6.0)
    for t in range(rows - 1):
        y[t + 1] = (
            0.8 * y[t] + 0.4 * valve(u[max(t - delay, 0)]) + 0.1 * d[t] + rng.normal(0, noise)
        )
    return pd.DataFrame({"t": 2.0 * np.arange(rows), "y": y, "u": u, "d": d})


def bent(u):
    """A valve that no straight line describes."""
    return (u - 3) ** 2


def as_log(table):
    linked = np.arange(len(table)) < len(table) - 1
    return Log(["y"], ["u"], ["d"], table[["y", "u", "d"]].to_numpy(), linked, 2.0, "s")


def quick_fit(table, **settings):
    return fit_plant(as_log(table), **{"max_epochs": 2, "hidden": [16], "members": 3} | settings)


@functools.cache
def fitted_tank(delay=0, max_history=1):
    """A folder that env=fitted can open. Shared by a process's tests."""
    folder, table = Path(tempfile.mkdtemp(dir=_FITTED.name)), tank(delay=delay)
    save_fit(folder, quick_fit(table, max_history=max_history).model, as_log(table))
    return folder
