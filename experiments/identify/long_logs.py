"""Time and memory to load a long log, in one form of file.

    python experiments/identify/long_logs.py write runs/long/log.csv --rows 1000000
    python experiments/identify/long_logs.py load runs/long/log.csv

The name picks the form: .csv, .parquet, .xlsx, or .txt for semicolons, decimal commas and dates.
"""

import argparse
import json
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

COLUMNS = ["time=t", "states=[T1,T2]", "actions=[Q1,Q2]"]


def write(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    heat = rng.uniform(0, 100, (rows // 50 + 1, 2)).repeat(50, 0)[:rows]
    warmth = 20 + signal.lfilter([0, 0.01], [1, -0.98], heat + rng.normal(0, 5, heat.shape), axis=0)
    table = pd.DataFrame(np.c_[warmth, heat].round(3), columns=["T1", "T2", "Q1", "Q2"])
    table.insert(0, "t", np.arange(rows))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".txt":
        table["t"] = pd.date_range("2024-03-01", periods=rows, freq="5s")
        table.to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S")
    else:
        writers = {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}
        writers[path.suffix](path, index=False)


def load(path: Path) -> dict[str, float]:
    """Of a whole `mbrl-fit dry_run=true`, start-up included."""
    started = time.monotonic()
    command = ["mbrl-fit", f"data={path}", *COLUMNS, "dry_run=true"]
    rows = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["rows"]
    seconds = time.monotonic() - started
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    return {"rows": rows, "seconds": round(seconds, 1), "megabytes": round(peak / 1e6)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("job", choices=["write", "load"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    if given.job == "write":
        write(given.file, given.rows)
    else:
        print(json.dumps({"file": given.file.name, **load(given.file)}))


if __name__ == "__main__":
    main()
