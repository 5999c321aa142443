"""The store that several processes or machines share. docs/production.md lists its keys."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from memlaw_service.jobs.record import ENDED, JobRecord
from memlaw_service.jobs.store import Admit, Change, Chunk, Store, StoreUnavailable

T = TypeVar("T")

_BYTES = "memlaw:bytes"


def _key(kind: str, *names: str) -> str:
    return ":".join(["memlaw", kind, *names])


class RedisStore(Store):
    patience_seconds = 1.25

    def __init__(self, url: str) -> None:
        # redis-py's own retries would stretch a frozen server's timeout to 15 s.
        self._redis: Any = redis.Redis.from_url(
            url, socket_timeout=3, socket_connect_timeout=1, retry=Retry(NoBackoff(), 0)
        )

    @contextmanager
    def connected(self) -> Iterator[Any]:
        try:
            yield self._redis
        except redis.RedisError as error:
            raise StoreUnavailable(f"Redis: {str(error)[:200]}") from None

    def _transaction(self, body: Callable[[Any], T], *watched: str) -> T:
        """Run `body` again until no watched key has changed under it."""
        with self.connected() as client:
            result: T = client.transaction(body, *watched, value_from_callable=True)
            return result

    def now(self) -> float:
        with self.connected() as client:
            return _time(client)

    def create(self, job: JobRecord, blocks: Mapping[int, bytes], admit: Admit) -> JobRecord:
        active = _key("active", job.queue, job.owner)

        def body(pipe: Any) -> JobRecord:
            if existing := _get(pipe, job.id):
                return existing
            admit(int(pipe.get(_BYTES) or 0), pipe.scard(active))
            pipe.multi()
            for start, lines in blocks.items():
                pipe.hset(_key("blocks", job.id), start, lines)
            pipe.zadd(_key("owned", job.owner), {job.position: 0})
            pipe.sadd(active, job.id)
            _put(pipe, job, previous_size=0)
            return job

        return self._transaction(body, _key("job", job.id), _BYTES, active)

    def update(self, job_id: str, change: Change) -> JobRecord | None:
        def body(pipe: Any) -> JobRecord | None:
            if not (job := _get(pipe, job_id)):
                return None
            previous_size = job.size
            chunk = change(job, _time(pipe))
            pipe.multi()
            if chunk:
                pipe.zadd(_key("chunks", job_id), {b"%d\n%s" % (chunk.end, chunk.rows): chunk.end})
            if job.lane == ENDED:
                _retire(pipe, job)
            _put(pipe, job, previous_size)
            return job

        return self._transaction(body, _key("job", job_id))

    def delete(self, job_id: str) -> None:
        def body(pipe: Any) -> None:
            if job := _get(pipe, job_id):
                pipe.multi()
                _retire(pipe, job)
                pipe.unlink(_key("job", job_id), _key("chunks", job_id))
                pipe.zrem(_key("lane", ENDED), job_id)
                pipe.zrem(_key("owned", job.owner), job.position)
                pipe.decrby(_BYTES, job.size)

        self._transaction(body, _key("job", job_id))

    def get(self, job_id: str) -> JobRecord | None:
        with self.connected() as client:
            return _get(client, job_id)

    def owned(self, owner: str, before: str | None, limit: int) -> list[JobRecord]:
        def body(pipe: Any) -> list[JobRecord]:
            positions = pipe.zrevrangebylex(_key("owned", owner), f"({before or '~'}", "-", 0, limit)
            keys = [_key("job", position.decode().partition("-")[2]) for position in positions]
            return [JobRecord.decode(record) for record in (pipe.mget(keys) if keys else []) if record]

        return self._transaction(body, _key("owned", owner))

    def first_due(self, lane: str, until: float) -> str | None:
        with self.connected() as client:
            return next((each.decode() for each in client.zrangebyscore(_key("lane", lane), "-inf", until, 0, 1)), None)

    def block(self, job_id: str, start: int) -> bytes | None:
        with self.connected() as client:
            lines: bytes | None = client.hget(_key("blocks", job_id), start)
            return lines

    def chunks(self, job_id: str, after: int, limit: int) -> list[Chunk]:
        with self.connected() as client:
            members = client.zrangebyscore(_key("chunks", job_id), f"({after}", "+inf", 0, limit)
        return [Chunk(int(end), rows) for end, _, rows in (member.partition(b"\n") for member in members)]

    def count(self, lane: str) -> int:
        with self.connected() as client:
            return int(client.zcard(_key("lane", lane)))

    def stored_bytes(self) -> int:
        with self.connected() as client:
            return int(client.get(_BYTES) or 0)


def _time(client: Any) -> float:
    seconds, microseconds = client.time()
    return float(seconds + microseconds / 1e6)


def _get(client: Any, job_id: str) -> JobRecord | None:
    record = client.get(_key("job", job_id))
    return JobRecord.decode(record) if record else None


def _put(pipe: Any, job: JobRecord, previous_size: int) -> None:
    pipe.set(_key("job", job.id), job.encode())
    pipe.zadd(_key("lane", job.lane), {job.id: job.due_at})
    if job.size != previous_size:
        pipe.incrby(_BYTES, job.size - previous_size)


def _retire(pipe: Any, job: JobRecord) -> None:
    pipe.unlink(_key("blocks", job.id))
    pipe.zrem(_key("lane", job.queue), job.id)
    pipe.srem(_key("active", job.queue, job.owner), job.id)
