"""The ledger: a run's history and present state, in SQLite."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, Self

from pydantic_core import from_json

from fishladder_engine.errors import FishladderError, InputError
from fishladder_storage.files import DiskFull
from fishladder_storage.records import Event, Generation, Record

LEDGER_VERSION = 1
_BUSY_SECONDS = 30
_EVENTS_KEPT = 100_000
_NO_ROOM = "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"


sqlite3.register_converter("JSON", from_json)  # Several times as fast as `json.loads`.
sqlite3.register_converter("BOOLEAN", lambda digit: digit != b"0")


class LedgerError(FishladderError):
    """The ledger is damaged, or cannot be written."""


class Ledger:
    """One connection. Single values that have no table, such as the champion, are `facts`."""

    def __init__(self, path: Path, writable: bool = False) -> None:
        self._path = path
        self._on_commit: list[Callable[[], None]] = []
        # Even readers ask for "rw", without which SQLite leaves its side files behind.
        mode = "rw"
        if not os.access(path.parent, os.W_OK):
            if writable:
                raise InputError(f"{path.parent} is read-only")
            mode = "ro" if Path(f"{path}-wal").exists() else "ro&immutable=1"
        with self._explained():
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={mode}",
                uri=True,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                detect_types=sqlite3.PARSE_DECLTYPES,
                check_same_thread=False,  # A request may change threads, but is never in two.
            )
        self.query(f"PRAGMA query_only = {not writable}")
        version = self.scalar("PRAGMA user_version")
        if version > LEDGER_VERSION:
            raise InputError(f"{path} is from a newer fishladder (format {version}): upgrade")
        if version < 1:
            raise LedgerError(f"{path} is empty or is no ledger: restore it from a backup")

    @classmethod
    def create(cls, path: Path) -> Self:
        schema = Path(__file__).with_name("schema.sql").read_text()
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN; {schema}"
                f"PRAGMA user_version = {LEDGER_VERSION}; COMMIT;"
            )
        return cls(path, writable=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, kind: Literal["IMMEDIATE", "DEFERRED"] = "IMMEDIATE") -> Iterator[None]:
        """All of the writes or none. A DEFERRED one gives a reader one moment's view."""
        if self._connection.in_transaction:
            yield
            return
        self.query(f"BEGIN {kind}")
        self._on_commit = []
        with self._explained(), self._connection:
            yield
        for action in self._on_commit:
            action()

    def once_committed(self, action: Callable[[], None]) -> None:
        """Inside a transaction: act once others can read its writes, and never if it fails."""
        self._on_commit.append(action)

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def scalar(self, sql: str, *parameters: object) -> Any:
        rows = self.query(sql, *parameters)
        return rows[0][0] if rows else None

    def all[R: Record](self, kind: type[R], clauses: str = "", *parameters: object) -> list[R]:
        rows = self.query(f"SELECT * FROM {kind.table} {clauses}", *parameters)
        return [kind(*row) for row in rows]

    def first[R: Record](self, kind: type[R], clauses: str, *parameters: object) -> R | None:
        return next(iter(self.all(kind, f"{clauses} LIMIT 1", *parameters)), None)

    def save(self, *records: Record) -> None:
        """Add each row, or replace the one with its key."""
        with self.transaction():
            for record in records:
                values = [
                    json.dumps(value) if isinstance(value, list | dict) else value
                    for value in vars(record).values()
                ]
                slots = ",".join("?" * len(values))
                self.query(f"REPLACE INTO {record.table} VALUES ({slots})", *values)

    def next_key(self, kind: type[Record]) -> int:
        """For a new row. Call it inside the transaction that saves the row."""
        return int(self.scalar(f"SELECT coalesce(max(rowid), 0) + 1 FROM {kind.table}"))

    def fact(self, name: str, default: Any = None) -> Any:
        value = self.scalar("SELECT value FROM facts WHERE name = ?", name)
        return default if value is None else value

    def set_fact(self, name: str, value: object) -> None:
        self.query("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def add_to_facts(self, **amounts: float) -> None:
        """Totals are kept as they grow, so that no reader has to sum a long table."""
        with self.transaction():
            for name, amount in amounts.items():
                self.set_fact(name, self.fact(name, 0) + amount)

    def add_event(self, message: str, level: Literal["info", "warning", "error"] = "info") -> None:
        with self.transaction():
            self.save(event := Event(self.next_key(Event), time.time(), level, message))
            self.query("DELETE FROM events WHERE id <= ?", event.id - _EVENTS_KEPT)

    def first_kept_unit(self) -> int:
        """The shards of earlier units have been dropped for good."""
        return int(self.fact("first_kept_unit", 1))

    def generation(self, number: int) -> Generation:
        known = 0 <= number < self.next_key(Generation)
        found = known and self.first(Generation, "WHERE number = ?", number)
        if not found:
            raise NotFound(f"the run has no generation {number}")
        return found

    def champion(self) -> Generation:
        return self.generation(self.fact("champion"))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "") in _NO_ROOM:
                raise DiskFull(f"{self._path}: the disk is full") from error
            damaged = not isinstance(error, sqlite3.OperationalError)
            advice = "; restore it from a backup" if damaged else ""
            raise LedgerError(f"{self._path}: {error}{advice}") from error


class NotFound(InputError):
    """The run holds no such generation, net or game."""
