"""Episodes as CSV, a run a row: for spreadsheets, backups and merging stores."""

import csv
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

from xopen import xopen

from instaware.drafts import output
from instaware.errors import InstawareError
from instaware.records import Episode, Run, Setting
from instaware.solvers.engines import ENGINES
from instaware.store.table import as_text, from_text, read_rows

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


def write_rows(episodes: Iterable[Episode], file: TextIO) -> int:
    writer, runs = csv.writer(file), 0
    writer.writerow(COLUMNS)
    for e in episodes:
        features = json.dumps(e.features, separators=(",", ":"))
        instance, name, target = map(as_text, (e.instance, e.name, e.target))
        for r in e.runs:
            writer.writerow([
                as_text(e.key), r.position, instance, name, e.status, target, e.time,
                as_text(r.setting.engine), json.dumps(r.setting.params), r.seed, r.cost,
                r.cost_version, r.seconds, int(r.finished), int(r.probe), r.predicted,
                r.predicted_sd, e.feature_version, features,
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
                episodes[key] = _episode(key, row), {}
            run = _run(row)
            episodes[key][1][run.position] = run
        except (ValueError, InstawareError) as error:
            raise InstawareError(f"{path}:{line}: {error}") from None
    for episode, runs in sorted(episodes.values(), key=lambda pair: pair[0].time):
        episode.runs = [runs[position] for position in sorted(runs)]
        yield episode


def _number(
    row: dict[str, str], column: str, kind: Callable[[str], Any] = float, low: float = 0
) -> Any:
    try:
        if low <= (value := kind(row[column])) < 2**63:
            return value
    except ValueError:
        pass
    raise ValueError(f"{column} cannot be {row[column]!r}")


def _flag(row: dict[str, str], column: str) -> bool:
    if (word := row[column].strip().lower()) not in ("1", "true", "0", "false"):
        raise ValueError(f"{column} cannot be {row[column]!r}")
    return word in ("1", "true")


def _mapping(row: dict[str, str], column: str, *kinds: Any) -> dict[str, Any]:
    try:
        value = json.loads(row[column])
    except ValueError:
        value = None
    if not isinstance(value, dict) or not all(
        isinstance(x, kinds) and (isinstance(x, str) or abs(x) < math.inf) for x in value.values()
    ):
        raise ValueError(f"{column} must be a JSON object of finite values")
    return value


def _episode(key: str, row: dict[str, str]) -> Episode:
    status: Any = row["status"].strip()
    if status not in ("SAT", "UNSAT", "SUCCESS", "UNKNOWN") or not key:
        raise ValueError(f"status cannot be {status!r}" if key else "episode is empty")
    instance, target = (from_text(row[column].strip()) for column in ("instance", "target"))
    features, version = _mapping(row, "features", int, float), _number(row, "feature_version", int)
    name, time = from_text(row["name"]), _number(row, "time")
    return Episode(instance, name, status, features, [], version, target, time, key)


def _run(row: dict[str, str]) -> Run:
    name, params = from_text(row["engine"].strip()), _mapping(row, "params", int, float, str)
    if engine := ENGINES.get(name):
        try:
            params = engine.space.active(engine.space.parse(params))
        except KeyError as error:
            raise ValueError(f"params lacks {error}") from None
    finished, probe = _flag(row, "finished"), _flag(row, "probe")
    predicted, deviation = (
        _number(row, column, low=-99) if row[column].strip() else None
        for column in ("predicted", "predicted_sd")
    )
    measures = _number(row, "seed", int), _number(row, "cost"), _number(row, "seconds")
    labels = _number(row, "cost_version", int), _number(row, "position", int), probe
    return Run(Setting(name, params), *measures, finished, predicted, deviation, *labels)
