"""What a target said, in each of the forms that it may take."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from instaware.engines.interface import EngineFailure
from instaware.errors import TargetError
from instaware.execution.supervisor import Ending
from instaware.records import LARGEST_QUALITY, Status

# No pattern may run on past the end of its line, or reading would take quadratic time.
RESULT = re.compile(
    rb"(?im)^[^\w\n]*(?:final )?result "
    rb"(?:for (?:paramils|smac|hal|this wrapper)|of (?:this )?algorithm run)[ \t]*:(.*)"
)
ANSWER, VALUES = re.compile(rb"(?m)^s[ \t]+(\S+)"), re.compile(rb"(?m)^v[ \t](.*)")
BLOCK = 2**20  # bytes searched at a time, so that other threads can keep to their limits
LONGEST_RUNTIME = 1e9  # seconds
FIELDS = ("status", "runtime", "model", "quality")  # of what a function returns
STATUSES: dict[str, Status] = {
    **dict.fromkeys(("SAT", "SATISFIABLE"), "SAT"),
    **dict.fromkeys(("UNSAT", "UNSATISFIABLE"), "UNSAT"),
    **dict.fromkeys(("TIMEOUT", "UNKNOWN", "INDET", "INDETERMINATE"), "UNKNOWN"),
    "SUCCESS": "SUCCESS",
}


@dataclass(frozen=True)
class Reply:
    status: Status
    runtime: float | None = None  # if it timed itself
    assignment: list[int] | None = None
    quality: Any = None  # as it was given, since it is read only where it is the objective


def from_sat_solver(ending: Ending, output: str) -> Reply:
    """The SAT Competition's form, or MiniSat's result file as `{output}`."""
    text, exit_status = ending.stdout, ending.status or 0
    if os.path.isfile(output) and (result := Path(output).read_bytes().split(maxsplit=1)):
        text = b"s " + b"\nv ".join(part.replace(b"\n", b" ") for part in result)
    said = {_status(word.decode(errors="replace")) for word in _found(ANSWER, text)}
    if said == {"SAT"} and (assignment := printed_assignment(text)) is not None:
        return Reply(
            "SAT", assignment=assignment
        )  # it will be checked, so the exit status is no matter
    by_exit: dict[int, Status] = {10: "SAT", 20: "UNSAT"}
    said |= {by_exit[exit_status]} if exit_status in by_exit else set()
    if exit_status not in (0, *by_exit) and said != {"UNKNOWN"}:
        raise EngineFailure(ending.describe())
    if len(said) != 1:
        raise EngineFailure("it gave answers that disagree" if said else "it printed no `s` line")
    return Reply(said.pop(), assignment=printed_assignment(text))


def from_wrapper(ending: Ending, output: str) -> Reply:
    text, exit_status = ending.stdout, ending.status
    if not (lines := _found(RESULT, text)):
        raise EngineFailure(ending.describe() if exit_status else "it printed no `Result for` line")
    line = lines[-1].decode(errors="replace").strip()
    if line.startswith("{"):  # AClib's newer wrappers
        fields = _json(line)
        return _reported({"quality": fields.get("cost")} | fields, printed_assignment(text))
    status, runtime, _, quality, *_ = (line + ",,,").split(",")
    fields = {"status": status, "runtime": runtime, "quality": quality.strip() or None}
    return _reported(fields, printed_assignment(text))


def from_exit_status(ending: Ending, output: str) -> Reply:
    if ending.status:
        raise EngineFailure(ending.describe())
    return Reply("SUCCESS")


def from_function(ending: Ending, output: str, objective: str = "runtime") -> Reply:
    """A bare number is the objective's value."""
    from_exit_status(ending, output)
    returned = _json(ending.returned)
    if returned is None or isinstance(returned, bool):
        return Reply("UNKNOWN" if returned is False else "SUCCESS")
    if isinstance(returned, dict):
        if unknown := [key for key in returned if key not in FIELDS]:
            raise TargetError(f"it returned {unknown[0]!r}, which is none of {', '.join(FIELDS)}")
        if "quality" in returned and objective != "quality":
            raise TargetError("it returned 'quality', but the objective is runtime")
        return _reported(returned, returned.get("model"))
    return _reported({"status": returned} if isinstance(returned, str) else {objective: returned})


READERS: dict[str, Callable[[Ending, str], Reply]] = {
    "sat": from_sat_solver,
    "wrapper": from_wrapper,
    "exit": from_exit_status,
}


def _reported(fields: Any, assignment: Any = None) -> Reply:
    status, runtime = _status(str(fields.get("status", "SUCCESS"))), fields.get("runtime")
    try:
        if runtime is not None and not 0 <= (runtime := float(runtime)) <= LONGEST_RUNTIME:
            raise ValueError
    except ValueError, TypeError, OverflowError:
        raise EngineFailure(f"it reported a runtime of {str(runtime).strip()[:40]!r}") from None
    literals = isinstance(assignment, list) and {*map(type, assignment)} <= {int}
    if assignment is not None and not literals:
        raise EngineFailure("its assignment is not a list of literals")
    return Reply(status, runtime, assignment, fields.get("quality"))


def quality_of(reply: Reply) -> float:
    try:
        if abs(quality := float(reply.quality)) < LARGEST_QUALITY:
            return quality
    except ValueError, TypeError, OverflowError:
        pass
    given = "no quality" if reply.quality is None else f"a quality of {str(reply.quality)[:40]!r}"
    raise EngineFailure(f"it reported {given}")


def _status(word: str) -> Status:
    if (word := word.strip().upper()) == "ABORT":
        raise TargetError("it reported ABORT")
    if word not in STATUSES:
        raise EngineFailure(f"it reported {word[:40] or 'no status'}")
    return STATUSES[word]


def _found(pattern: re.Pattern[bytes], text: bytes) -> list[bytes]:
    found, start = list[bytes](), 0
    while start < len(text):
        end = text.find(b"\n", start + BLOCK) + 1 or len(text)
        found += pattern.findall(text, start, end)
        start = end
    return found


def printed_assignment(text: bytes) -> list[int] | None:
    if not (lines := _found(VALUES, text)):
        return None
    try:
        return [literal for line in lines for word in line.split() if (literal := int(word))]
    except ValueError:
        raise EngineFailure("its `v` lines hold more than literals") from None


def _json(text: bytes | str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise EngineFailure("its result cannot be read") from None
