"""Tables as CSV and LaTeX. Text stays text in both."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mbrl.analysis.page import format_cell
from mbrl.training.files import write_text

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After a row's end these would be read as its arguments.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "\n": " ",
    }
)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Numbers keep all their digits. None and NaN are empty."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([_csv_cell(row[key]) for key in header] for row in rows)
    write_text(path, text.getvalue())


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run these as formulas.
        return f"'{value}" if re.match(r"\s*[-+=@]", value) else value
    return "" if value != value else value


def write_latex(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """A tabular for the booktabs package."""

    def line(cells: Iterable[Any]) -> str:
        return " & ".join(format_cell(cell).translate(_LATEX) for cell in cells) + r" \\"

    lines = [rf"\begin{{tabular}}{{{'l' * len(header)}}}", r"\toprule", line(header), r"\midrule"]
    lines += [*map(line, rows), r"\bottomrule", r"\end{tabular}"]
    write_text(path, "% Needs \\usepackage{booktabs}.\n" + "\n".join(lines) + "\n")
