"""The store that several processes or machines share. docs/production.md lists its keys."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from memlaw_service.jobs.record import ENDED, QUEUES, JobRecord, Queue
from memlaw_service.jobs.store import Admit, Change, Chunk, Store, StoreFull, StoreUnavailable

T = TypeVar("T")

Command = tuple[str | bytes | float, ...]

_USAGE = "memlaw:usage"
# While this key is there, `_USAGE` has to be worked out anew. Release 0.1.0 kept its one total in it.
_RECOUNT = "memlaw:bytes"

# Runs commands, each given as its length and its words, if a job's record is still as it was read. At `maxmemory`,
# Redis refuses every transaction, even one that deletes. It lets a script go on if its first write needs no memory.
_IF_UNCHANGED = """
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
local at = 2
while at <= #ARGV do
    local last = at + tonumber(ARGV[at])
    redis.call(unpack(ARGV, at + 1, last))
    at = last + 1
end
return 1
"""


def _key(kind: str, *names: str) -> str:
    return ":".join(["memlaw", kind, *names])


class RedisStore(Store):
    patience_seconds = 1.25
    when_full = "Redis, which holds the jobs, is full: it has reached its maxmemory, or cannot write to its disk."

    def __init__(self, url: str) -> None:
        # redis-py's own retries would stretch a frozen server's timeout to 15 s.
        self._redis: Any = redis.Redis.from_url(
            url, socket_timeout=3, socket_connect_timeout=1, retry=Retry(NoBackoff(), 0)
        )
        # A URL that other programs share may ask for text.
        self._redis.get_connection_kwargs()["decode_responses"] = False

    @contextmanager
    def connected(self) -> Iterator[Any]:
        try:
            yield self._redis
        except redis.RedisError as error:
            if re.search("'maxmemory'|MISCONF", str(error)):
                raise StoreFull(self.when_full) from None
            raise StoreUnavailable(f"Redis: {str(error)[:200]}") from None

    def _transaction(self, body: Callable[[Any], T], *watched: str) -> T:
        """Run `body` again until no watched key has changed under it."""
        with self.connected() as client:
            result: T = client.transaction(body, *watched, value_from_callable=True)
            return result

    def _rewrite(self, job_id: str, commands_for: Callable[[JobRecord], list[Command]]) -> JobRecord | None:
        """Run a job's commands atomically, working them out again until its record has not changed under them."""
        with self.connected() as client:
            while record := client.get(_key("job", job_id)):
                job = JobRecord.decode(record)
                if _run_if_unchanged(client, job_id, record, commands_for(job)):
                    return job
        return None

    def now(self) -> float:
        with self.connected() as client:
            seconds, microseconds = client.time()
        return float(seconds + microseconds / 1e6)

    def create(self, job: JobRecord, blocks: Mapping[int, bytes], admit: Admit) -> JobRecord:
        active = _key("active", job.queue, job.owner)

        def body(pipe: Any) -> JobRecord:
            if existing := _get(pipe, job.id):
                return existing
            admit(pipe.scard(active))
            pipe.multi()
            # An idempotency key gives the id of an evicted job again, whose rows must not pass for this one's.
            pipe.delete(_key("blocks", job.id), _key("chunks", job.id))
            for start, lines in blocks.items():
                pipe.hset(_key("blocks", job.id), start, lines)
            pipe.zadd(_key("owned", job.owner), {job.position: 0})
            pipe.sadd(active, job.id)
            for command in _put(job, previous_size=0):
                pipe.execute_command(*command)
            return job

        return self._transaction(body, _key("job", job.id), _USAGE, active)

    def update(self, job_id: str, change: Change) -> JobRecord | None:
        def commands_for(job: JobRecord) -> list[Command]:
            previous_size = job.size
            # The first write decides whether a full Redis runs the rest. Only new rows are to be refused.
            first: Command = ("ZREM", _key("lane", job.lane), job_id)
            if chunk := change(job, self.now()):
                first = ("ZADD", _key("chunks", job_id), chunk.end, b"%d\n%s" % (chunk.end, chunk.rows))
            return [first, *(_retire(job) if job.lane == ENDED else []), *_put(job, previous_size)]

        return self._rewrite(job_id, commands_for)

    def delete(self, job_id: str) -> None:
        def commands_for(job: JobRecord) -> list[Command]:
            return [
                ("DEL", _key("job", job_id), _key("chunks", job_id)),
                *_retire(job),
                ("ZREM", _key("lane", ENDED), job_id),
                ("ZREM", _key("owned", job.owner), job.position),
                ("HINCRBY", _USAGE, job.owner, -job.size),
            ]

        if not self._rewrite(job_id, commands_for):
            # An evicted record leaves its id behind, which would stay first in line to expire.
            with self.connected() as client:
                client.zrem(_key("lane", ENDED), job_id)

    def tidy(self) -> None:
        """Redis frees a job's memory as it deletes it."""

    def get(self, job_id: str) -> JobRecord | None:
        with self.connected() as client:
            job = _get(client, job_id)
            # If its lane was evicted, no worker would ever find it. Writing it puts it back.
            if job and client.zscore(_key("lane", job.lane), job_id) is None:
                return self.update(job_id, lambda *_: None)
            return job

    def owned(self, owner: str, before: str | None, limit: int) -> list[JobRecord]:
        with self.connected() as client:
            while True:
                positions = client.zrevrangebylex(_key("owned", owner), f"({before or '~'}", "-", 0, limit)
                jobs = _records(client, [position.partition(b"-")[2] for position in positions])
                # A page that is cut short would pass for the last one.
                if not (gone := set(map(bytes.decode, positions)) - {job.position for job in jobs}):
                    return jobs
                for position in gone:
                    self._forget(owner, position)

    def _forget(self, owner: str, position: str) -> None:
        """Remove what is left of a job whose record was evicted. Of one that was just deleted, nothing is."""
        job_id = position.partition("-")[2]
        commands: list[Command] = [("ZREM", _key("owned", owner), position), ("SET", _RECOUNT, 0)]
        with self.connected() as client:
            # An idempotency key may have given the id to a later job.
            if not (record := client.get(_key("job", job_id))):
                commands.append(("DEL", _key("blocks", job_id), _key("chunks", job_id)))
                commands += [("ZREM", _key("lane", lane), job_id) for lane in (*QUEUES, ENDED)]
                commands += [("SREM", _key("active", queue, owner), job_id) for queue in QUEUES]
            if client.zscore(_key("owned", owner), position) is not None:
                _run_if_unchanged(client, job_id, record or b"", commands)

    def first_due(self, lane: str, until: float) -> str | None:
        with self.connected() as client:
            return next((each.decode() for each in client.zrangebyscore(_key("lane", lane), "-inf", until, 0, 1)), None)

    def active(self, queue: Queue) -> list[JobRecord]:
        with self.connected() as client:
            return [job for job in _records(client, client.zrange(_key("lane", queue), 0, -1)) if job.lane == queue]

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

    def usage(self) -> dict[str, int]:
        with self.connected() as client:
            if not client.exists(_RECOUNT):
                return {owner.decode(): int(size) for owner, size in client.hgetall(_USAGE).items() if int(size)}

        def recount(pipe: Any) -> None:
            sizes.clear()
            ids = {each for lane in (*QUEUES, ENDED) for each in pipe.zrange(_key("lane", lane), 0, -1)}
            for job in _records(pipe, list(ids)):
                sizes[job.owner] += job.size
            pipe.multi()
            pipe.delete(_RECOUNT, _USAGE)
            for owner, size in sizes.items():
                pipe.hset(_USAGE, owner, size)

        sizes = Counter[str]()
        # A full Redis cannot keep the count, but it is right all the same.
        with suppress(StoreFull):
            self._transaction(recount, _RECOUNT, _USAGE)
        return sizes

    def _info(self, section: str) -> dict[str, Any]:
        """Hosted servers block CONFIG, and a few even this."""
        with self.connected() as client, suppress(redis.ResponseError):
            return dict(client.info(section))
        return {}

    def room(self) -> float:
        try:
            # Redis refuses this whenever it refuses all writes, after it failed to write its log or a snapshot.
            with self.connected() as client:
                client.ping()
        except StoreFull:
            return 0
        memory = self._info("memory")
        if not memory.get("maxmemory") or _evicts_jobs(memory):
            return math.inf
        return float(memory["maxmemory"] - memory["used_memory"] + memory.get("mem_not_counted_for_evict", 0))

    def hazard(self) -> str | None:
        facts = self._info("memory") | self._info("persistence")
        if not facts.keys() >= {"maxmemory_policy", "aof_enabled"}:
            return "Redis does not say through INFO whether it persists its keys or evicts them."
        if _evicts_jobs(facts):
            return f"Redis may evict jobs: its maxmemory-policy is {facts['maxmemory_policy']}, not noeviction."
        return None if facts["aof_enabled"] else "Redis would not persist jobs over a restart: its appendonly is off."


def _evicts_jobs(memory: Mapping[str, Any]) -> bool:
    """The volatile policies take only keys that expire, and no job's key does."""
    return not str(memory.get("maxmemory_policy")).startswith(("noeviction", "volatile-"))


def _run_if_unchanged(client: Any, job_id: str, record: bytes, commands: list[Command]) -> bool:
    """An empty `record` stands for none."""
    words = [word for each in commands for word in (len(each), *each)]
    return bool(client.eval(_IF_UNCHANGED, 1, _key("job", job_id), record, *words))


def _records(client: Any, ids: list[bytes]) -> list[JobRecord]:
    keys = [_key("job", each.decode()) for each in ids]
    return [JobRecord.decode(record) for record in (client.mget(keys) if keys else []) if record]


def _get(client: Any, job_id: str) -> JobRecord | None:
    record = client.get(_key("job", job_id))
    return JobRecord.decode(record) if record else None


def _put(job: JobRecord, previous_size: int) -> Iterator[Command]:
    yield "SET", _key("job", job.id), job.encode()
    yield "ZADD", _key("lane", job.lane), job.due_at, job.id
    if job.size != previous_size:
        yield "HINCRBY", _USAGE, job.owner, job.size - previous_size


def _retire(job: JobRecord) -> Iterator[Command]:
    yield "DEL", _key("blocks", job.id)
    yield "ZREM", _key("lane", job.queue), job.id
    yield "SREM", _key("active", job.queue, job.owner), job.id
