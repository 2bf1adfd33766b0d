"""Errors that are the user's to fix, as opposed to faults of the program."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class InstawareError(Exception):
    """Its message is one line that names the cause."""


class FormatError(InstawareError, ValueError):
    """Input that is not a formula, or that could be read in more than one way."""


class TargetError(InstawareError):
    """An outside solver is past using, on any instance: the whole command stops."""


def cause_of(error: BaseException) -> str:
    """One line for any error. A library that fails to load explains at length, and ends with why."""
    if isinstance(error, InstawareError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    last = str(error).strip().rpartition("\n")[2]
    return f"{type(error).__name__}: {last}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns the end of a message about a misspelt name: the nearest known one, if any is near."""
    return "".join(f"; is it {near!r}?" for near in get_close_matches(name, list(known), 1))
