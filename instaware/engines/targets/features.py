"""Features that a target brings along: a table, or what an extractor says."""

import csv
import json
import math
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from instaware.errors import InstawareError
from instaware.files.table import MISSING, from_text, read_rows
from instaware.records import Features


def checked(given: Any) -> Features:
    """What is not finite is missing."""
    if not isinstance(given, Mapping):
        raise ValueError("features must be names with numbers")
    features = {}
    for name, value in given.items():
        try:
            number = (
                math.nan if value is None or str(value).strip().lower() in MISSING else float(value)
            )
        except ValueError, TypeError, OverflowError:
            raise ValueError(
                f"{name} must be a number, with a decimal point, not {value!r}"
            ) from None
        if math.isfinite(number):
            features[str(name).strip()] = number
    return features


def printed(text: str) -> Features:
    """An extractor ends its output with a JSON object, or with a line of names and one of values."""
    lines = text.strip().splitlines()
    if lines and lines[-1].endswith("}"):
        return checked(json.loads(text[text.rfind("{") :]))
    if len(lines) < 2:
        raise ValueError("it printed neither a JSON object nor two lines of CSV")
    row = dict(zip(*csv.reader(lines[-2:]), strict=True))
    return checked({name: value for name, value in row.items() if name != "instance"})


class Table:
    """A row an instance, which `instance` or the first column names: by path, or by a file name that is unique."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self._rows = os.fspath(path), dict[str, Features]()
        for line, row in read_rows(path):
            instance = from_text(
                row.pop("instance" if "instance" in row else next(iter(row))).strip()
            )
            try:
                if row.pop("", "").strip():
                    raise ValueError("a column has no name; the first line must name them all")
                if self._rows.setdefault(instance, features := checked(row)) != features:
                    raise ValueError(f"{instance} has another row, with other values")
            except ValueError as error:
                raise InstawareError(f"{path}:{line}: {error}") from None
        self._endings = Counter(end for name in self._rows for end in _endings(name))
        self._rows = {end: row for name, row in self._rows.items() for end in _endings(name)
                      if self._endings[end] == 1 or end == _endings(name)[0]}  # fmt: skip

    def row(self, instance: str, absolute: str) -> Features:
        for end in (instance, *_endings(absolute)):
            if end in self._rows:
                return self._rows[end]
        raise InstawareError(f"{instance}: {self.path} has no row for it")


def _endings(path: str) -> list[str]:
    """The path, and then ever less of its start."""
    parts = Path(path.replace("\\", "/")).parts
    return [os.path.join(*parts[at:]) for at in range(len(parts))] or [""]
