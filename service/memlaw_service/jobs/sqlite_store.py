"""The store of the embedded default."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memlaw_service.jobs.record import ENDED, FORMAT, JobRecord, NewerFormat
from memlaw_service.jobs.store import Admit, Change, Chunk, Store, StoreUnavailable

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, position TEXT NOT NULL,
    lane TEXT NOT NULL, due_at REAL NOT NULL, size INTEGER NOT NULL, record TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS jobs_by_owner ON jobs (owner, position);
CREATE INDEX IF NOT EXISTS jobs_by_lane ON jobs (lane, due_at, owner, size);
CREATE TABLE IF NOT EXISTS blocks (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, start INTEGER NOT NULL, lines BLOB NOT NULL,
    PRIMARY KEY (job, start)
);
CREATE TABLE IF NOT EXISTS chunks (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, stop INTEGER NOT NULL, lines BLOB NOT NULL,
    PRIMARY KEY (job, stop)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SqliteStore(Store):
    patience_seconds = 30.0

    def __init__(self, path: Path) -> None:
        self._path = path
        self._local = threading.local()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        with self._connected() as database:
            version = self._scalar("PRAGMA user_version")
            if version > FORMAT:
                raise NewerFormat(version)
            if not version:
                database.executescript(f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; {_SCHEMA}")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            if not hasattr(self._local, "database"):
                database = sqlite3.connect(self._path, timeout=self.patience_seconds, isolation_level=None)
                database.executescript(
                    "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 33554432"
                )
                self._local.database = database
            yield self._local.database
        except sqlite3.IntegrityError:
            raise
        except sqlite3.DatabaseError as error:
            raise StoreUnavailable(f"{self._path}: {error}") from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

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
            active = self._scalar("SELECT count(*) FROM jobs WHERE lane = ? AND +owner = ?", job.queue, job.owner)
            admit(self.stored_bytes(), active)
            values = job.id, job.owner, job.position, job.lane, job.due_at, job.size, job.encode()
            database.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?)", values)
            database.executemany("INSERT INTO blocks VALUES (?, ?, ?)", [(job.id, *block) for block in blocks.items()])
            return job

    def update(self, job_id: str, change: Change) -> JobRecord | None:
        with self._transaction() as database:
            if not (job := self.get(job_id)):
                return None
            if chunk := change(job, time.time()):
                database.execute("INSERT INTO chunks VALUES (?, ?, ?)", (job_id, chunk.end, chunk.rows))
            values = job.lane, job.due_at, job.size, job.encode(), job_id
            database.execute("UPDATE jobs SET lane = ?, due_at = ?, size = ?, record = ? WHERE id = ?", values)
            if job.lane == ENDED:
                database.execute("DELETE FROM blocks WHERE job = ?", (job_id,))
            return job

    def delete(self, job_id: str) -> None:
        self._rows("DELETE FROM jobs WHERE id = ?", job_id)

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

    def block(self, job_id: str, start: int) -> bytes | None:
        lines: bytes | None = self._scalar("SELECT lines FROM blocks WHERE job = ? AND start = ?", job_id, start)
        return lines

    def chunks(self, job_id: str, after: int, limit: int) -> list[Chunk]:
        query = "SELECT stop, lines FROM chunks WHERE job = ? AND stop > ? ORDER BY stop LIMIT ?"
        return [Chunk(*row) for row in self._rows(query, job_id, after, limit)]

    def count(self, lane: str) -> int:
        return int(self._scalar("SELECT count(*) FROM jobs WHERE lane = ?", lane))

    def stored_bytes(self) -> int:
        return int(self._scalar("SELECT total(size) FROM jobs"))
