"""Results as text."""

import json
import re
from collections.abc import Iterator

from instaware.records import Setting
from instaware.solving import Result

FIELDS = (
    "instance",
    "status",
    "assignment",
    "engine",
    "params",
    "steps",
    "search_seconds",
    "seconds",
)


def as_json(result: Result, witness: bool = True) -> str:
    record = {name: getattr(result, name) for name in (*FIELDS, "notes", "error")}
    return json.dumps(record if witness else record | {"assignment": None})


def one_line(text: str) -> str:
    """Line breaks and terminal escapes in a file's name stay visible text."""
    return text if text.isprintable() else ascii(text)[1:-1]


def found_by(result: Result) -> str:
    return str(Setting(result.engine, result.params)) if result.engine else "-"


def value_lines(assignment: list[int]) -> Iterator[str]:
    """Blocks of `v` lines, each line at most 78 characters."""
    block = 100_000
    for start in range(0, len(assignment) + 1, block):
        literals = assignment[start : start + block]
        text = " ".join(map(str, literals if len(literals) == block else [*literals, 0]))
        yield "v " + "\nv ".join(re.findall(r"(.{1,76})(?: |$)", text))
