"""What the control experiments share: seeds, the command, and where results go."""

import csv
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Settings were chosen on seeds below 100.
SEEDS = range(101, 106)
CONTROL = [sys.executable, "-c", "from mbrl.cli.control import main; main()"]


def write_table(name: str, rows: Iterable[dict[str, object]]) -> None:
    """experiments/results/control-`name`.csv, each row as soon as it is known."""
    with (ROOT / "experiments" / "results" / f"control-{name}.csv").open("w", 1) as file:
        table = csv.writer(file, lineterminator="\n")
        for place, row in enumerate(rows):
            if not place:
                table.writerow(row)
            table.writerow(f"{v:.4g}" if isinstance(v, float) else v for v in row.values())
