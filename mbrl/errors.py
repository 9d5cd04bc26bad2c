"""Errors whose message is all that a user needs: commands print them without a traceback."""

from collections.abc import Collection


class MbrlError(Exception):
    """A failure with a known cause."""


class InputError(MbrlError, ValueError):
    """A setting, task or file that cannot be used."""


class DivergedError(MbrlError):
    """Learning produced a NaN or an infinity."""


def require_choice(name: str, given: object, choices: Collection[object]) -> None:
    if given not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {given!r}")
