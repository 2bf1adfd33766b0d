"""The store's tables, as the steps that lead from nothing through each format."""

import sqlite3

from instaware.errors import InstawareError

APPLICATION = int.from_bytes(b"inst")
MIGRATIONS = (
    (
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
    ),
    (
        "ALTER TABLE episodes ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
        "UPDATE episodes SET revision = number",
        "CREATE INDEX episodes_by_revision ON episodes (revision)",
        "ALTER TABLE runs ADD COLUMN failed INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE runs ADD COLUMN machine TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE runs ADD COLUMN quality REAL",
        "CREATE TABLE machines (machine TEXT PRIMARY KEY, factor REAL NOT NULL)",
    ),
)
FORMAT = len(MIGRATIONS)
# A reader must write nothing, so it sees an older format through views that last one transaction.
VIEWS = {
    1: (
        "episodes AS SELECT *, number AS revision FROM main.episodes",
        "runs AS SELECT *, 0 AS failed, '' AS machine, NULL AS quality FROM main.runs",
        "machines AS SELECT '' AS machine, 1 AS factor WHERE 0",
    )
}


class StoreError(InstawareError):
    """The store cannot be read or written. It has been left as it was."""


def prepare(database: sqlite3.Connection, write: bool) -> bool:
    """Brings an open transaction to the current format. Returns False if there is nothing to read.

    A migration is part of that transaction, so it happens once, and whole or not at all.
    """
    version, application, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and (application != APPLICATION or version < 1):
        raise StoreError("not an instaware store")
    if version > FORMAT:
        raise StoreError(
            f"store format {version} is newer than this release's format {FORMAT}; upgrade instaware"
        )
    if not write:
        for view in VIEWS.get(version, ()):
            database.execute(f"CREATE TEMP VIEW {view}")
        return bool(tables)
    for number, statements in enumerate(MIGRATIONS[version:], version + 1):
        for statement in (*statements, f"PRAGMA user_version = {number}"):
            database.execute(statement)
    return True
