"""Cells to numbers. What could be read in two ways is refused."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd

from mbrl.errors import InputError

_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE = 2000


def refuse_cell(column: pd.Series, wrong: np.ndarray | pd.Series, problem: str) -> NoReturn:
    """Name the first of the `wrong` cells."""
    at = int(np.argmax(wrong))
    raise InputError(
        f"row {column.index[at]}, column {column.name!r}: {str(column.iloc[at])!r} {problem}"
    )


def clean_text(column: pd.Series) -> pd.Series:
    """Stripped text in its plain Unicode form. Cells that say they hold nothing are empty."""
    text = column.astype("string").fillna("")
    if text.str.contains(r"[^ -~]").any():
        text = text.str.normalize("NFKC").str.replace("−", "-")
    text = text.str.strip()
    return text.mask(text.str.lower().isin(_MISSING), "")


def decimal_mark(cells: pd.DataFrame) -> str | None:
    """The one mark that the table's numbers prove, judging by rows from all over it."""
    sample = cells.iloc[:: len(cells) // _SAMPLE + 1]
    texts = [clean_text(_typed(sample[name])) for name in sample]
    marks = {mark for text in texts for mark in _proven_marks(text)}
    return marks.pop() if len(marks) == 1 else None


def to_numbers(
    column: pd.Series, decimal: str | None = None, missing: Sequence[str | float] = ()
) -> pd.Series:
    """Floats, NaN where a value is missing.

    `decimal` settles cells such as 1,234 where the column itself does not. `missing` lists further
    words or numbers that stand for no value.
    """
    typed = _typed(column)
    is_typed = column.index.isin(typed.index)
    values = np.full(len(column), np.nan)
    if len(typed):
        text = clean_text(typed)
        if missing:
            text = text.mask(text.str.lower().isin([str(word).lower() for word in missing]), "")
        values[is_typed] = _parse(text, decimal)
    values[~is_typed] = column[~is_typed].astype(float)
    if np.isinf(values).any():
        refuse_cell(column, np.isinf(values), "is not a finite number")
    values[np.isin(values, [code for code in missing if not isinstance(code, str)])] = np.nan
    return pd.Series(values, column.index, name=column.name)


def _typed(column: pd.Series) -> pd.Series:
    """The cells that the file does not store as numbers."""
    if pd.api.types.is_numeric_dtype(column):
        return column.iloc[:0]
    if column.dtype == object:
        return column[[not isinstance(cell, int | float) for cell in column]]
    return column


def _grouped(mark: str) -> str:
    """Matches a whole number with its digits in threes, where `mark` is the decimal mark."""
    return rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[mark]} '’]\d{{3}})+"


def _is_number(text: pd.Series, mark: str) -> np.ndarray:
    digits = rf"(?:(?:{_grouped(mark)}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    return text.str.fullmatch(rf"[-+]?{digits}(?:[eE][-+]?\d+)?").to_numpy(bool)


def _proven_marks(text: pd.Series) -> list[str]:
    point, comma = _is_number(text, "."), _is_number(text, ",")
    return [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]


def _parse(text: pd.Series, decimal: str | None) -> np.ndarray:
    text = text.mask(text.str.lower() == "true", "1").mask(text.str.lower() == "false", "0")
    has_comma = text.str.contains(",", regex=False)
    mark = "."
    if decimal == "," or has_comma.any():
        # The first rows nearly always settle it.
        proven = _proven_marks(text.iloc[:_SAMPLE]) or _proven_marks(text)
        if not proven and not decimal and (unsure := has_comma & _is_number(text, ",")).any():
            refuse_cell(
                text, unsure, "could have a decimal comma or a thousands comma. "
                "Say which with decimal=comma or decimal=point.",
            )  # fmt: skip
        # With both marks, the cells that have the rarer one are the wrong ones.
        proven.sort(key=lambda mark: -_is_number(text.iloc[:_SAMPLE], mark).sum())
        mark = proven[0] if proven else decimal or "."
    empty = (text == "").to_numpy(bool)
    wrong = ~(empty | _is_number(text, mark))
    if wrong.any():
        refuse_cell(
            text, wrong, f"is not a number such as 12{mark}5. Correct it or, if it stands for no "
            "value, list it under missing=[...].",
        )  # fmt: skip
    plain = text.str.replace(f"[{_OTHER_MARK[mark]} '’]", "", regex=True).str.replace(mark, ".")
    return plain.mask(empty, "nan").to_numpy(object).astype(float)
