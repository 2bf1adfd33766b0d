"""Episodes in SQLite, with the rollback journal: write-ahead logging is unsafe on NFS homes."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from instaware.errors import InstawareError
from instaware.records import BUILT_IN, Episode, Run, Setting
from instaware.store.caches import remove_caches

FORMAT = 1
APPLICATION = int.from_bytes(b"inst")
SCHEMA = (
    """CREATE TABLE episodes (
        number INTEGER PRIMARY KEY, instance TEXT NOT NULL, name TEXT NOT NULL,
        status TEXT NOT NULL, features TEXT NOT NULL, feature_version INTEGER NOT NULL,
        target TEXT NOT NULL, time REAL NOT NULL, key TEXT NOT NULL UNIQUE)""",
    """CREATE TABLE runs (
        episode INTEGER NOT NULL REFERENCES episodes,
        engine TEXT NOT NULL, params TEXT NOT NULL, seed INTEGER NOT NULL, cost REAL NOT NULL,
        seconds REAL NOT NULL, finished INTEGER NOT NULL, predicted REAL, predicted_sd REAL,
        cost_version INTEGER NOT NULL, position INTEGER NOT NULL, probe INTEGER NOT NULL,
        PRIMARY KEY (episode, position)) WITHOUT ROWID""",
    "CREATE INDEX episodes_by_instance ON episodes (instance)",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)
PAGE = 256  # episodes read at a time, so that no reader holds the lock for long


class StoreError(InstawareError):
    """The store cannot be read or written. It has been left as it was."""


class Store:
    """Reading never creates anything. One thread at a time."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        home = home or os.environ.get("INSTAWARE_HOME") or user_data_path("instaware")
        self.folder = Path(os.path.expanduser(home)).absolute()
        self.path = self.folder / "store.sqlite"
        self.read_wait = self.write_wait = 20.0  # seconds, for another process's lock
        self._connection: sqlite3.Connection | None = None

    def add(self, episodes: Iterable[Episode]) -> int:
        """All or none. Returns how many runs were new."""
        return self.add_batches([episodes])[0]

    def add_batches(self, batches: Iterable[Iterable[Episode]]) -> list[int]:
        with self._transaction(write=True) as database:
            return [sum(_insert(database, episode) for episode in batch) for batch in batches]

    def episodes(
        self, after: int = 0, limit: int = 2**62, target: str | None = None
    ) -> Iterator[Episode]:
        """Of one target, or of all."""
        condition = "number > ? AND target = coalesce(?, target) ORDER BY number LIMIT ?"
        while limit and (page := self._select(condition, after, target, min(limit, PAGE))):
            yield from page
            after, limit = page[-1].number, (limit - len(page)) * (len(page) == PAGE)

    def history(self, instance: str, target: str = BUILT_IN, most: int = 4) -> list[Episode]:
        """The latest meetings with an instance, newest first."""
        condition = "instance = ? AND target = ? ORDER BY number DESC LIMIT ?"
        return self._select(condition, instance, target, most)

    def before_newest(self, count: int, target: str, after: int = 0) -> int:
        """The number after which a target has `count` episodes; `after`, if that is later."""
        statement = "SELECT number FROM episodes WHERE number > ? AND target = ?"
        rows = self.query(
            f"{statement} ORDER BY number DESC LIMIT 1 OFFSET ?", after, target, count
        )
        return rows[0][0] if rows else after

    def meetings(self, target: str) -> dict[str, int]:
        """How many episodes each name has."""
        return dict(
            self.query("SELECT name, count(*) FROM episodes WHERE target = ? GROUP BY 1", target)
        )

    def last(self) -> int:
        return max((n or 0 for (n,) in self.query("SELECT max(number) FROM episodes")), default=0)

    def key_of(self, number: int) -> str | None:
        rows = self.query("SELECT key FROM episodes WHERE number = ?", number)
        return rows[0][0] if rows else None

    def summary(self) -> dict[str, Any]:
        rows = self.query(
            "SELECT CASE target WHEN ? THEN engine ELSE 'target ' || target END, count(*),"
            " sum(finished), sum(seconds) FROM runs JOIN episodes ON episode = number GROUP BY 1",
            BUILT_IN,
        )
        instances = self.query("SELECT count(DISTINCT instance) FROM episodes")
        return {
            "path": str(self.path),
            "format": FORMAT,
            "instances": sum(count for (count,) in instances),
            "runs": sum(row[1] for row in rows),
            "engines": {
                name: dict(zip(("runs", "finished", "seconds"), rest, strict=True))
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
            for row in database.execute(statement, values).fetchall() if database else []:
                number, instance, name, status, features, *rest = row
                runs = database.execute(
                    "SELECT * FROM runs WHERE episode = ? ORDER BY position", (number,)
                )
                episode = Episode(
                    instance, name, status, json.loads(features), list(map(_run, runs)), *rest
                )
                episode.number = number
                found.append(episode)
        return found

    @contextlib.contextmanager
    def _transaction(self, write: bool = False) -> Iterator[Any]:
        """Yields the connection, or None when there is nothing to read."""
        try:
            if not write and not self.path.exists():
                yield None
                return
            if not self._connection:
                self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._connection = sqlite3.connect(
                    self.path, isolation_level=None, check_same_thread=False
                )
            with self._connection as database:
                wait = self.write_wait if write else self.read_wait
                database.execute(f"PRAGMA busy_timeout = {int(1000 * wait)}")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield database if self._ready(database, write) else None
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            raise StoreError(f"{self.path}: {getattr(error, 'strerror', None) or error}") from None

    def _ready(self, database: sqlite3.Connection, write: bool) -> bool:
        version, application, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != APPLICATION:
            raise StoreError(f"{self.path}: not an instaware store")
        if version > FORMAT:
            raise StoreError(
                f"{self.path}: store format {version} is newer than this release's "
                f"format {FORMAT}; upgrade instaware"
            )
        for statement in SCHEMA if write and not tables else ():
            database.execute(statement)
        return write or bool(tables)


def _insert(database: sqlite3.Connection, e: Episode) -> int:
    name = e.name.encode(errors="backslashreplace").decode()  # paths need not be UTF-8
    values = e.instance, name, e.status, json.dumps(e.features), e.feature_version
    database.execute(
        "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (key) DO UPDATE SET status = excluded.status WHERE status = 'UNKNOWN'",
        (*values, e.target, e.time, e.key),
    )
    e.number = database.execute("SELECT number FROM episodes WHERE key = ?", (e.key,)).fetchone()[0]
    return database.executemany(
        f"INSERT INTO runs VALUES ({', '.join('?' * 12)}) ON CONFLICT DO NOTHING",
        [(e.number, *_row(run)) for run in e.runs],
    ).rowcount


def _row(run: Run) -> tuple[object, ...]:
    setting, *rest = vars(run).values()
    return setting.engine, json.dumps(setting.params), *rest


def _run(row: Any) -> Run:
    run = Run(Setting(row[1], json.loads(row[2])), *row[3:])
    run.finished, run.probe = bool(run.finished), bool(run.probe)
    return run
