"""Calls of `solve` in a loop over trivial formulas. After the first few, those have nothing more to
teach, and a thread, features and a commit would each take longer than the search."""

import os
from array import array
from collections import Counter
from collections.abc import Mapping
from typing import Any

from instaware.cnf.check import satisfies
from instaware.cnf.sources import load
from instaware.records import Params, Status
lazy from instaware.engines.cdcl.live import OPTIONS, Live
lazy from instaware.engines.cdcl.spaces import CADICAL

TRIVIAL = 0.1  # seconds of search, with a child's start and the probes
AFTER = 20  # trivial calls in a row
CONFLICTS, CLAUSES, BYTES = 2000, 5000, 100_000  # at most, on the short way
_streaks = Counter[object]()


def note(options: Mapping[str, Any], status: Status, seconds: float) -> None:
    """Takes note of a call that went the long way."""
    if key := _key(options):
        _streaks[key] = _streaks[key] + 1 if status != "UNKNOWN" and seconds < TRIVIAL else 0


def answer(
    source: Any, options: Mapping[str, Any]
) -> tuple[Status, list[int] | None, str, Params] | None:
    """Returns the status, the assignment, the engine and its parameters, if the call is in such a
    loop and CaDiCaL answers it at once in this process."""
    if _streaks[_key(options)] < AFTER or not _is_small(source):
        return None
    formula = load(source)
    unusual = formula.warnings or formula.cubes or formula.own_variables is not None
    if unusual or max(formula.variables, formula.clauses) > CLAUSES:
        return None
    (live := Live()).add_formula(formula)
    live.limit(b"conflicts", CONFLICTS)
    params = CADICAL.space.default | OPTIONS
    if (status := live.solve(array("i"), lambda: True)) is False:
        return "UNSAT", None, "cadical", params
    if status and satisfies(formula, model := live.assignment()):
        return "SAT", model.tolist(), "cadical", params
    return None


def _key(options: Mapping[str, Any]) -> object:
    """Returns None for a call that asks for more than an answer."""
    if options.keys() <= {"home", "learn", "time"} and options.get("time") != 0:
        return os.environ.get("INSTAWARE_HOME"), repr(options)
    return None


def _is_small(source: Any) -> bool:
    """It must also be readable a second time."""
    if isinstance(source, str | os.PathLike):
        return source != "-" and os.path.isfile(source) and os.path.getsize(source) < BYTES
    if hasattr(source, "__array_interface__"):
        return source.size < BYTES and source.dtype != object
    clauses = getattr(source, "clauses", source)
    return (
        type(clauses) is list and len(clauses) < CLAUSES and {*map(type, clauses)} <= {list, tuple}
    )
