"""What waits to be sent, on disk. A source's position is saved in the same transaction."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any, Literal, NamedTuple

type Row = dict[str, Any]
type Kind = Literal["rows", "lines", "file"]

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS items (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, name TEXT, count INTEGER, body BLOB
    );
    CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS readings (
        time REAL, tag TEXT, value, done INTEGER DEFAULT 0, PRIMARY KEY (time, tag)
    ) WITHOUT ROWID;
    COMMIT;
"""
_ROWS_AN_ITEM = 200


class InUse(Exception):
    pass


class Item(NamedTuple):
    """`body` is a JSON list of rows, lines of the file `name`, or the name of that file's copy."""

    id: int
    kind: Kind
    name: str
    rows: int
    body: bytes


class Queue:
    """One process may have it open, and any of its threads may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.copies = folder, folder / "files"
        self.copies.mkdir(parents=True, exist_ok=True)
        self.filled, self._lock = threading.Event(), threading.RLock()
        self._db = sqlite3.connect(
            folder / "queue.db", timeout=2, autocommit=True, check_same_thread=False
        )
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.OperationalError as error:
            self._db.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InUse(f"Another feed is using {folder}.") from error
            raise
        wanted = {
            body.decode()
            for (body,) in self._db.execute("SELECT body FROM items WHERE kind = 'file'")
        }
        for copy in self.copies.iterdir():
            if copy.name not in wanted:
                copy.unlink()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._db.in_transaction:
                yield self._db
                return
            self._db.execute("BEGIN")
            try:
                yield self._db
                self._db.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")

    def put(self, kind: Kind, body: bytes, name: str = "", rows: int = 1) -> None:
        with self.transaction() as db:
            db.execute("INSERT INTO items VALUES (NULL, ?, ?, ?, ?)", (kind, name, rows, body))
        self.filled.set()

    def put_rows(self, rows: list[Row]) -> None:
        for some in batched(rows, _ROWS_AN_ITEM, strict=False):
            self.put("rows", json.dumps(some, separators=(",", ":")).encode(), rows=len(some))

    def oldest(self, most_rows: int, most_bytes: int) -> list[Item]:
        """The first item and, if it is not a file, those like it that follow."""
        found: list[Item] = []
        with self.transaction() as db:
            for item in map(Item._make, db.execute("SELECT * FROM items ORDER BY id")):
                most_rows, most_bytes = most_rows - item.rows, most_bytes - len(item.body)
                alike = not found or (item.kind != "file" and item[1:3] == found[0][1:3])
                if found and (not alike or min(most_rows, most_bytes) < 0):
                    break
                found.append(item)
        return found

    def remove(self, items: list[Item]) -> None:
        with self.transaction() as db:
            db.executemany("DELETE FROM items WHERE id = ?", ((item.id,) for item in items))

    def waiting(self) -> int:
        with self.transaction() as db:
            return int(db.execute("SELECT total(count) FROM items").fetchone()[0])

    def recall(self, key: str, otherwise: Any = None) -> Any:
        with self.transaction() as db:
            found = db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else otherwise

    def remember(self, key: str, value: Any) -> None:
        with self.transaction() as db:
            db.execute("REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))
