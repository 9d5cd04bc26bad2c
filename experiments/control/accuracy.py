"""How close each shipped method comes to the known answer, run by mbrl-control itself.

`python experiments/control/accuracy.py [TABLE...]` runs the sweeps, or goes on with them, under
runs/control, and writes experiments/results/control-TABLE.csv.
"""

import subprocess
import sys
from collections.abc import Iterator

from tables import CONTROL, ROOT, SEEDS, write_table

from mbrl.analysis.runs import read_runs

FIVE = f"seed={','.join(map(str, SEEDS))}"
CRITICS = "method=hdp,dhp,gdhp,adhdp,addhp,adgdhp problem=lqr,nonlinear"
FLIGHTS = f"problem=pitch problem.noise=0,0.05 seed={SEEDS[0]},{SEEDS[1]}"
# Each table's sweeps, its settings and its metrics.
TABLES = {
    "lq": (
        [
            f"method=lq_q_learning method.samples=200,1 problem=lq2,lq3 {FIVE}",
            f"method=lq_iteration problem=lq2,lq3 {FIVE}",
        ],
        "method.samples",
        "error error/K2 error/K0 error/gain error/covariance",
    ),
    "critics": (
        [f"{CRITICS} {FIVE}", "method=value_iteration problem=lqr,nonlinear"],
        "",
        "error error/policy cost",
    ),
    "learned-plant": (
        [f"{CRITICS} method.plant=learned seed={SEEDS[0]}"],
        "",
        "error error/policy cost model/error model/jacobian_error",
    ),
    "pitch": (
        [f"method=idhp,idhp_scheduled,idhp_wavelet {FLIGHTS}"],
        "problem.noise",
        " ".join(
            f"{experiment}/{metric}"
            for experiment in ("starts", "jump")
            for metric in ("passed", "passed_paper_limit", "median_rms", "worst_rms")
        ),
    ),
}


def rows(table: str) -> Iterator[dict[str, object]]:
    sweeps, settings, metrics = TABLES[table]
    folder = ROOT / "runs" / "control" / table
    for sweep in sweeps:
        options = ["plots=false", f"hydra.sweep.dir='{folder}'"]
        subprocess.run([*CONTROL, "-m", *sweep.split(), *options], check=True)
    keys = ["method.name", "problem.name", *settings.split(), "seed"]
    for run in read_runs([folder])[0]:
        yield {key: run.config[key] for key in keys} | {m: run.last(m) for m in metrics.split()}


if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        write_table(name, rows(name))
