"""Episodes in SQLite, with the rollback journal: write-ahead logging needs shared memory."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from instaware.records import BUILT_IN, Episode, Run, Setting
from instaware.store.caches import remove_caches
from instaware.store.checks import check
from instaware.store.locking import exclusively, is_shared
from instaware.store.schema import FORMAT, StoreError, prepare

PAGE = 256  # episodes read at a time, so that no reader holds the lock for long
RUN_FIELDS = (
    "seed", "cost", "seconds", "finished", "predicted", "predicted_sd", "cost_version", "position",
    "probe", "failed", "machine", "quality",
)  # fmt: skip


class Store:
    """Reading never creates or changes anything. One thread at a time.

    An episode that is damaged is an error, or with `on_damage` is reported there and passed over.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        on_damage: Callable[[str], None] | None = None,
    ) -> None:
        home = home or os.environ.get("INSTAWARE_HOME") or user_data_path("instaware")
        self.folder = Path(os.path.expanduser(home)).absolute()
        self.path = self.folder / "store.sqlite"
        self.read_wait = self.write_wait = 20.0  # seconds, for another process's lock
        self._on_damage = on_damage
        self._connection: sqlite3.Connection | None = None

    def add(self, episodes: Iterable[Episode], factors: Mapping[str, float] = {}) -> int:
        """Adds all or none, and returns how many runs were new. A machine keeps its first factor."""
        return self.add_batches([episodes], factors)[0]

    def add_batches(
        self, batches: Iterable[Iterable[Episode]], factors: Mapping[str, float] = {}
    ) -> list[int]:
        with self._transaction(write=True) as database:
            database.executemany("INSERT OR IGNORE INTO machines VALUES (?, ?)", factors.items())
            return [sum(_insert(database, episode) for episode in batch) for batch in batches]

    def episodes(self, target: str | None = None) -> Iterator[Episode]:
        """Yields those of one target, or of all, oldest first."""
        after, statement = 0, "SELECT number FROM episodes WHERE number > ? ORDER BY 1 LIMIT ?"
        while page := self.query(statement, after, PAGE):
            condition = (
                "number > ? AND number <= ? AND target = coalesce(?, target) ORDER BY number"
            )
            yield from self._select(condition, after, page[-1][0], target)
            after = page[-1][0]

    def first(self, target: str) -> list[Episode]:
        return self._select("target = ? ORDER BY number LIMIT 1", target)

    def history(self, instance: str, target: str, most: int) -> list[Episode]:
        """Returns an instance's latest episodes, oldest first."""
        condition = "instance = ? AND target = ? ORDER BY number DESC LIMIT ?"
        return self._select(condition, instance, target, most)[::-1]

    def changes(self, target: str, after: int, most: int) -> list[tuple[str, int, str]]:
        """Returns the instance, revision and key of the newest episodes since `after`, in order."""
        statement = "SELECT instance, revision, key FROM episodes WHERE revision > ? AND target = ?"
        return self.query(f"{statement} ORDER BY revision DESC LIMIT ?", after, target, most)[::-1]

    def names(self, target: str) -> list[tuple[str, str, int]]:
        """Returns each instance and name, with how many episodes it has."""
        statement = "SELECT instance, name, count(*) FROM episodes WHERE target = ? GROUP BY 1, 2"
        return self.query(statement, target)

    def last(self) -> int:
        """Returns the latest revision."""
        return max((n or 0 for (n,) in self.query("SELECT max(revision) FROM episodes")), default=0)

    def has(self, key: str, revision: int) -> bool:
        return bool(
            self.query("SELECT 1 FROM episodes WHERE key = ? AND revision >= ?", key, revision)
        )

    def factor(self, machine: str) -> float | None:
        statement = "SELECT factor FROM machines WHERE machine = ? AND factor BETWEEN 0.01 AND 100"
        return next((factor for (factor,) in self.query(statement, machine)), None)

    def summary(self) -> dict[str, Any]:
        rows = self.query(
            "SELECT CASE target WHEN ? THEN engine ELSE 'target ' || target END, count(*),"
            " sum(finished), sum(failed), total(seconds) FROM runs JOIN episodes ON episode = number"
            " GROUP BY 1",
            BUILT_IN,
        )
        instances = self.query("SELECT count(DISTINCT instance) FROM episodes")
        return {
            "path": str(self.path),
            "format": max((n for (n,) in self.query("PRAGMA user_version")), default=FORMAT),
            "instances": sum(count for (count,) in instances),
            "runs": sum(row[1] for row in rows),
            "engines": {
                str(name): dict(zip(("runs", "finished", "failed", "seconds"), rest, strict=True))
                for name, *rest in rows
            },
        }

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._transaction() as database:
            return database.execute(statement, values).fetchall() if database else []

    def reset(self) -> None:
        """Deletes everything, even a damaged store."""
        self.close()
        for path in (self.path, self.path.with_name(self.path.name + "-journal")):
            path.unlink(missing_ok=True)
        remove_caches(self.folder)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _select(self, condition: str, *values: object) -> list[Episode]:
        found = []
        with self._transaction() as database:
            statement = f"SELECT * FROM episodes WHERE {condition}"
            for number, *row in database.execute(statement, values).fetchall() if database else []:
                runs = "SELECT * FROM runs WHERE episode = ? ORDER BY position"
                try:
                    found.append(_episode(row, database.execute(runs, (number,))))
                except (ValueError, TypeError, RecursionError) as error:
                    if not self._on_damage:
                        raise StoreError(f"episode {number} is damaged: {error}") from None
                    self._on_damage(f"{self.path}: episode {number} is damaged: {error}")
        return found

    @cached_property
    def _shared(self) -> bool:
        return is_shared(self.folder)

    @contextlib.contextmanager
    def _transaction(self, write: bool = False) -> Iterator[Any]:
        """Yields the connection, or None when there is nothing to read."""
        wait = self.write_wait if write else self.read_wait
        try:
            if not write and not self.path.exists():
                yield None
                return
            with contextlib.ExitStack() as stack:
                self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                if self._shared and os.access(self.folder, os.W_OK):
                    stack.enter_context(exclusively(self.path, wait))
                    stack.callback(self.close)  # only a file opened anew shows others' writes
                database = self._connected()
                database.execute(f"PRAGMA busy_timeout = {int(1000 * wait)}")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                stack.callback(database.rollback)
                yield database if prepare(database, write) else None
                if write:
                    database.commit()
        except FileExistsError:
            raise StoreError(f"{self.folder} is not a folder") from None
        except (sqlite3.Error, OSError, StoreError) as error:
            raise StoreError(f"{self.path}: {getattr(error, 'strerror', None) or error}") from None

    def _connected(self) -> sqlite3.Connection:
        if not self._connection:
            if self.path.exists() and not self.path.is_file():  # a pipe would block for ever
                raise StoreError("not an instaware store")
            self._connection = sqlite3.connect(
                self.path, isolation_level=None, check_same_thread=False
            )
        return self._connection


def _insert(database: sqlite3.Connection, e: Episode) -> int:
    name = e.name.encode(errors="backslashreplace").decode()  # paths need not be UTF-8
    values = e.instance, name, e.status, json.dumps(e.features), e.feature_version
    database.execute(
        "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0)"
        " ON CONFLICT (key) DO UPDATE SET status = excluded.status WHERE status = 'UNKNOWN'",
        (*values, e.target, e.time, e.key),
    )
    (number,) = database.execute("SELECT number FROM episodes WHERE key = ?", (e.key,)).fetchone()
    added = database.executemany(
        f"INSERT INTO runs VALUES (?, ?, ?{', ?' * len(RUN_FIELDS)}) ON CONFLICT DO NOTHING",
        [(number, *_row(run)) for run in e.runs],
    ).rowcount
    if added > 0:
        e.revision = database.execute("SELECT max(revision) + 1 FROM episodes").fetchone()[0]
        database.execute("UPDATE episodes SET revision = ? WHERE number = ?", (e.revision, number))
    return added


def _row(run: Run) -> list[object]:
    setting = run.setting.engine, json.dumps(run.setting.params)
    return [*setting, *(getattr(run, name) for name in RUN_FIELDS)]


def _episode(row: list[Any], runs: Iterable[Any]) -> Episode:
    instance, name, status, features, *rest = row
    episode = Episode(instance, name, status, json.loads(features), [], *rest)
    for _, engine, params, *values in runs:
        run = Run(Setting(engine, json.loads(params)), *values)
        run.finished, run.probe, run.failed = map(bool, (run.finished, run.probe, run.failed))
        episode.runs.append(run)
    return check(episode)
