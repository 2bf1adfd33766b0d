"""Episodes as CSV, a run a row: for spreadsheets, backups and merging stores."""

import csv
import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TextIO

from xopen import xopen

from instaware.errors import InstawareError
from instaware.files.drafts import output
from instaware.files.table import as_text, from_text, read_rows
from instaware.records import Episode, Run, Setting
from instaware.store.checks import check

EPISODE_COLUMNS = ("episode", "position", "instance", "name", "status", "target", "time")
RUN_COLUMNS = ("engine", "params", "seed", "cost", "cost_version", "seconds", "finished")
COLUMNS = (
    *EPISODE_COLUMNS,
    *RUN_COLUMNS,
    "probe",
    "predicted",
    "predicted_sd",
    "feature_version",
    "features",
)
LATER_COLUMNS = ("failed", "machine", "quality")  # which an export of format 1 lacks


def write_rows(episodes: Iterable[Episode], file: TextIO) -> int:
    writer, runs = csv.writer(file), 0
    writer.writerow(COLUMNS + LATER_COLUMNS)
    for e in episodes:
        features = json.dumps(e.features, separators=(",", ":"))
        instance, name, target = map(as_text, (e.instance, e.name, e.target))
        for r in e.runs:
            writer.writerow([
                as_text(e.key), r.position, instance, name, e.status, target, e.time,
                as_text(r.setting.engine), json.dumps(r.setting.params), r.seed, r.cost,
                r.cost_version, r.seconds, int(r.finished), int(r.probe), r.predicted,
                r.predicted_sd, e.feature_version, features, int(r.failed), as_text(r.machine),
                r.quality,
            ])  # fmt: skip
        runs += len(e.runs)
    return runs


def write_csv(episodes: Iterable[Episode], path: str | os.PathLike[str]) -> int:
    """Compressed if the name asks for it. Returns the number of runs."""
    with output(path) as draft, xopen(draft, "wt", newline="", threads=0) as file:
        return write_rows(episodes, file)


def read_csv(path: str | os.PathLike[str]) -> Iterator[Episode]:
    """Rows may come in any order, as after sorting in a spreadsheet."""
    episodes: dict[str, tuple[Episode, dict[int, Run]]] = {}
    for line, row in read_rows(path, COLUMNS, "is this from `instaware store export`?"):
        try:
            key = from_text(row["episode"].strip())
            if key not in episodes:
                episodes[key] = check(_episode(key, row)), {}
            run = _run(row)
            check(replace(episodes[key][0], features={}, runs=[run]))
            episodes[key][1][run.position] = run
        except (ValueError, InstawareError) as error:
            raise InstawareError(f"{path}:{line}: {error}") from None
    for episode, runs in sorted(episodes.values(), key=lambda pair: pair[0].time):
        episode.runs = [runs[position] for position in sorted(runs)]
        yield episode


def _cell(row: dict[str, str], column: str, kind: Callable[[str], Any] = float) -> Any:
    try:
        return kind(row[column].strip())
    except ValueError, KeyError, RecursionError:
        raise ValueError(f"{column} cannot be {row[column][:60]!r}") from None


def _optional(word: str) -> float | None:
    return float(word) if word else None


def _flag(word: str) -> bool:
    return {"1": True, "true": True, "0": False, "false": False}[word.lower()]


def _episode(key: str, row: dict[str, str]) -> Episode:
    if not key:
        raise ValueError("episode is empty")
    instance, target, status = (_cell(row, c, from_text) for c in ("instance", "target", "status"))
    features, version = _cell(row, "features", json.loads), _cell(row, "feature_version", int)
    name, time = from_text(row["name"]), _cell(row, "time")
    return Episode(instance, name, status, features, [], version, target, time, key)


def _run(row: dict[str, str]) -> Run:
    row = {"failed": "0", "machine": "", "quality": ""} | row
    kinds: dict[str, Callable[[str], Any]] = {
        **dict.fromkeys(("seed", "cost_version", "position"), int),
        **dict.fromkeys(("cost", "seconds"), float),
        **dict.fromkeys(("finished", "probe", "failed"), _flag),
        **dict.fromkeys(("predicted", "predicted_sd", "quality"), _optional),
        "machine": from_text,
    }
    setting = Setting(_cell(row, "engine", from_text), _cell(row, "params", json.loads))
    return Run(setting, **{column: _cell(row, column, kind) for column, kind in kinds.items()})
