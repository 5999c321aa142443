"""The store of the embedded default.

It keeps a rollback journal, not a write-ahead log. Before SQLite 3.51.3, processes that share such a log can lose
commits (the WAL-reset bug), and the log must grow before anything can be deleted. The journal keeps its space between
transactions, and deleting goes in steps that fit it, so a full disk cannot stop that.
"""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from memlaw_service.jobs.record import ENDED, FORMAT, JobRecord, NewerFormat, Queue
from memlaw_service.jobs.store import Admit, Change, Chunk, Store, StoreFull, StoreUnavailable

T = TypeVar("T")

_JOURNAL_BYTES = 2 * 2**20
_ROWS_A_STEP = 32
# Moving a page can put three in the journal.
_PAGES_A_STEP = 128
_TIDYING_SECONDS = 0.5

# Debian's build would otherwise overwrite, and so journal, every page that is freed.
_CONNECTION = f"""
PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = {4 * _JOURNAL_BYTES}; PRAGMA synchronous = FULL;
PRAGMA secure_delete = FAST; PRAGMA foreign_keys = OFF;
"""
# A few pages that are given up when a full disk stands in the way of a write that adds nothing.
_KEEP_SPARE = "INSERT INTO spare SELECT zeroblob(131072) WHERE NOT EXISTS (SELECT 1 FROM spare)"

_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, position TEXT NOT NULL,
    lane TEXT NOT NULL, due_at REAL NOT NULL, size INTEGER NOT NULL, record TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS jobs_by_owner ON jobs (owner, position);
CREATE INDEX IF NOT EXISTS jobs_by_lane ON jobs (lane, due_at, owner, size);
CREATE TABLE IF NOT EXISTS blocks (
    job TEXT NOT NULL, start INTEGER NOT NULL, lines BLOB NOT NULL,
    PRIMARY KEY (job, start)
);
CREATE TABLE IF NOT EXISTS chunks (
    job TEXT NOT NULL, stop INTEGER NOT NULL, lines BLOB NOT NULL,
    PRIMARY KEY (job, stop)
);
CREATE TABLE IF NOT EXISTS trash (job TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS spare (bytes BLOB);
{_KEEP_SPARE};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SqliteStore(Store):
    patience_seconds = 30.0
    when_full = "The disk that holds the jobs is full."

    def __init__(self, path: Path) -> None:
        self._path = path
        self._local = threading.local()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
        except OSError as error:
            raise StoreUnavailable(f"{error}. Give a writable folder as --data-dir.") from None
        with self._connected() as database:
            if (version := self._scalar("PRAGMA user_version")) > FORMAT:
                raise NewerFormat(version)
            if not self._scalar("SELECT 1 FROM sqlite_master WHERE name = 'spare'"):
                database.executescript(_SCHEMA)
        self._set_journal_space_aside()

    def _set_journal_space_aside(self) -> None:
        """Under the write lock the journal holds nothing, and SQLite ignores what lies past its content."""
        journal = Path(f"{self._path}-journal")
        with self._transaction(), suppress(OSError):
            journal.touch(mode=0o600)
            with journal.open("ab") as file:
                # Zeros would take no space on a disk that compresses. Only the header must be zero.
                file.write(bytes(max(4096 - file.tell(), 0)))
                file.write(os.urandom(max(_JOURNAL_BYTES - file.tell(), 0)))

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            if not hasattr(self._local, "database"):
                database = sqlite3.connect(self._path, timeout=self.patience_seconds, isolation_level=None)
                database.executescript(_CONNECTION)
                self._local.database = database
            yield self._local.database
        except sqlite3.IntegrityError:
            raise
        except sqlite3.DatabaseError as error:
            # A quota shows as a failed write.
            if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                raise StoreFull(self.when_full) from error
            raise StoreUnavailable(f"{self._path}: {error}") from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def _write(self, body: Callable[[sqlite3.Connection], T]) -> T:
        """On a full disk, try again with the spare pages. A body that adds data puts them back, and so still fails."""
        with suppress(StoreFull), self._transaction() as database:
            return body(database)
        with self._transaction() as database:
            database.execute("DELETE FROM spare")
            return body(database)

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._connected() as database:
            return database.execute(query, parameters).fetchall()

    def _scalar(self, query: str, *parameters: object) -> Any:
        return next((row[0] for row in self._rows(query, *parameters)), None)

    def now(self) -> float:
        self._scalar("PRAGMA user_version")
        return time.time()

    def create(self, job: JobRecord, blocks: Mapping[int, bytes], admit: Admit) -> JobRecord:
        with self._transaction() as database:
            if existing := self.get(job.id):
                return existing
            admit(self._scalar("SELECT count(*) FROM jobs WHERE lane = ? AND +owner = ?", job.queue, job.owner))
            # An idempotency key gives the id of a deleted job again.
            while self._clear_some(database, job.id):
                pass
            values = job.id, job.owner, job.position, job.lane, job.due_at, job.size, job.encode()
            database.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?)", values)
            database.executemany("INSERT INTO blocks VALUES (?, ?, ?)", [(job.id, *block) for block in blocks.items()])
            database.execute(_KEEP_SPARE)
            return job

    def update(self, job_id: str, change: Change) -> JobRecord | None:
        def body(database: sqlite3.Connection) -> JobRecord | None:
            if not (job := self.get(job_id)):
                return None
            if chunk := change(job, time.time()):
                database.execute("INSERT INTO chunks VALUES (?, ?, ?)", (job_id, chunk.end, chunk.rows))
                database.execute(_KEEP_SPARE)
            values = job.lane, job.due_at, job.size, job.encode(), job_id
            database.execute("UPDATE jobs SET lane = ?, due_at = ?, size = ?, record = ? WHERE id = ?", values)
            if job.lane == ENDED:
                self._clear_some(database, job_id)
            return job

        return self._write(body)

    def delete(self, job_id: str) -> None:
        def body(database: sqlite3.Connection) -> None:
            database.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
            self._clear_some(database, job_id)

        self._write(body)
        self.tidy()

    def _clear_some(self, database: sqlite3.Connection, job_id: str) -> bool:
        """Remove input of a job that has ended, and rows too of one that is gone. If more may be left, note that."""
        is_more = False
        for table in ["blocks"] if self._scalar("SELECT 1 FROM jobs WHERE id = ?", job_id) else ["blocks", "chunks"]:
            some = f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE job = ? LIMIT {_ROWS_A_STEP})"
            is_more |= database.execute(some, (job_id,)).rowcount == _ROWS_A_STEP
        note = "INSERT OR IGNORE INTO trash VALUES (?)" if is_more else "DELETE FROM trash WHERE job = ?"
        database.execute(note, (job_id,))
        return is_more

    def tidy(self) -> None:
        def clear(database: sqlite3.Connection) -> None:
            if job_id := self._scalar("SELECT job FROM trash"):
                self._clear_some(database, job_id)

        deadline = time.monotonic() + _TIDYING_SECONDS
        with suppress(StoreFull), self._connected() as database:
            while time.monotonic() < deadline:
                if self._scalar("SELECT job FROM trash LIMIT 1"):
                    self._write(clear)
                elif self._scalar("PRAGMA freelist_count") >= _PAGES_A_STEP:
                    database.executescript(f"PRAGMA incremental_vacuum({_PAGES_A_STEP})")
                else:
                    break

    def get(self, job_id: str) -> JobRecord | None:
        record = self._scalar("SELECT record FROM jobs WHERE id = ?", job_id)
        return JobRecord.decode(record) if record else None

    def owned(self, owner: str, before: str | None, limit: int) -> list[JobRecord]:
        query = "SELECT record FROM jobs WHERE owner = ? AND position < ? ORDER BY position DESC LIMIT ?"
        return [JobRecord.decode(record) for (record,) in self._rows(query, owner, before or "~", limit)]

    def first_due(self, lane: str, until: float) -> str | None:
        query = "SELECT id FROM jobs WHERE lane = ? AND due_at <= ? ORDER BY due_at LIMIT 1"
        job_id: str | None = self._scalar(query, lane, until)
        return job_id

    def active(self, queue: Queue) -> list[JobRecord]:
        return [JobRecord.decode(record) for (record,) in self._rows("SELECT record FROM jobs WHERE lane = ?", queue)]

    def block(self, job_id: str, start: int) -> bytes | None:
        lines: bytes | None = self._scalar("SELECT lines FROM blocks WHERE job = ? AND start = ?", job_id, start)
        return lines

    def chunks(self, job_id: str, after: int, limit: int) -> list[Chunk]:
        query = "SELECT stop, lines FROM chunks WHERE job = ? AND stop > ? ORDER BY stop LIMIT ?"
        return [Chunk(*row) for row in self._rows(query, job_id, after, limit)]

    def count(self, lane: str) -> int:
        return int(self._scalar("SELECT count(*) FROM jobs WHERE lane = ?", lane))

    def usage(self) -> dict[str, int]:
        return dict(self._rows("SELECT owner, sum(size) FROM jobs INDEXED BY jobs_by_lane GROUP BY owner"))

    def room(self) -> float:
        reusable: int = self._scalar("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
        return shutil.disk_usage(self._path).free + reusable

    def hazard(self) -> None:
        return None
