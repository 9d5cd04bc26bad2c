"""Matching a column's name as it was typed to the name in a file."""

import re
import unicodedata
from collections.abc import Sequence

from mbrl.errors import InputError


def find_column(name: str, names: Sequence[str]) -> int:
    """The position of `name`: exactly, or else whatever its letter case and spacing."""
    for same in (str.strip, plain_name):
        matches = [index for index, known in enumerate(names) if same(known) == same(name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            places = " and ".join(f"{index + 1} ({names[index]!r})" for index in matches)
            raise InputError(f"{name!r} could mean columns {places}. Rename one.")
    known = ", ".join(repr(known) for known in names if known)
    raise InputError(f"there is no column {name!r}. The columns are: {known}")


def plain_name(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())
