"""Connections and transactions."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from rootward.errors import RootwardError, UnavailableError
from rootward.home import PRIVATE_FILE, Home

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Root")
_BUSY_SECONDS = 30
_ROWS_PER_INSERT = 256

Parameters = Sequence[Any] | Mapping[str, Any]


IN_LIST = "IN (SELECT value FROM json_each(?))"


def json_list(values: Iterable[Any]) -> str:
    """The parameter for IN_LIST, which unlike a row of `?` has no limit on its length."""
    return msgspec.json.encode(list(values)).decode()


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        if not path.exists():
            path.touch(PRIVATE_FILE)  # SQLite gives its side files the same mode.
        if self._format_version() < FORMAT_VERSION:
            self._migrate()

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def run(self, sql: str, parameters: Parameters = ()) -> None:
        self.run_many(sql, [parameters])

    def run_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    def insert(self, sql: str, rows: Sequence[Sequence[Any]], row_sql: str = "") -> None:
        """Run `sql` with its `{rows}` standing for many rows at a time.

        `executemany` gives up the interpreter's lock for each row. Beside a busy thread, such as
        an agent's, it then waits milliseconds to get it back, with the database locked throughout.
        """
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            chunk = rows[start : start + _ROWS_PER_INSERT]
            marks = [row_sql or f"({','.join('?' * len(chunk[0]))})"] * len(chunk)
            self.run(sql.format(rows=",".join(marks)), [*chain.from_iterable(chunk)])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write under the one write lock. An inner transaction is part of the outer."""
        connection = self._connection
        if connection.in_transaction:
            yield
            return
        try:
            connection.execute("BEGIN IMMEDIATE")
            changes = connection.total_changes
            yield
            if connection.total_changes != changes:
                connection.execute("UPDATE state SET value = value + 1 WHERE key = 'revision'")
            connection.commit()
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error
        finally:
            connection.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Make several reads agree with each other while others write. Nothing may write in it."""
        if self._connection.in_transaction:
            yield
            return
        self.rows("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def get(self, key: str, default: Any = 0) -> Any:
        value = self.value("SELECT value FROM state WHERE key = ?", [key])
        return default if value is None else value

    def put(self, key: str, value: float | str | bytes | None) -> None:
        self.run("REPLACE INTO state VALUES (?, ?)", [key, value])

    def close(self) -> None:
        """Close this thread's connection. Those of other threads close as the threads end."""
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

    @property
    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            # Statements of many rows are large, and come in every length, so few are kept.
            connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, cached_statements=48
            )
            connection.execute("PRAGMA synchronous = FULL")
            self._local.connection = connection
        return connection

    def _format_version(self) -> int:
        [(version, application, tables)] = self.rows(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        )
        if tables and application != _APPLICATION_ID:
            raise RootwardError(
                f"{self.path} is not a Rootward database. Move it, then `rootward import` it."
            )
        if version > FORMAT_VERSION:
            raise RootwardError(
                f"{self.path} was written by a newer Rootward (format {version}; this one reads"
                f" up to {FORMAT_VERSION}). It is untouched: upgrade Rootward to open it."
            )
        return int(version)

    def _migrate(self) -> None:
        from rootward.store.migrations import migrate  # sqlite-utils is slow to import.

        with Home(self.path.parent).lock("migrate"):
            self.rows("PRAGMA page_size = 16384")
            self.rows("PRAGMA journal_mode = WAL")
            with self.transaction():
                migrate(self._connection)
                self.rows(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.rows(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _explained(self, error: sqlite3.DatabaseError) -> RootwardError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return RootwardError(
                f"{self.path} is damaged ({error}). Restore a backup, or move it aside to start"
                " afresh; `sqlite3 FILE .recover` can often save its content."
            )
        return UnavailableError(f"{self.path}: {error}")
