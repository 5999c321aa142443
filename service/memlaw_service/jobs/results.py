"""The result of a job that has ended, a bounded page at a time."""

import pydantic_core

from memlaw_client.contract.jobs import BATCHES
from memlaw_client.contract.problem import Problem
from memlaw_client.errors import ProblemError
from memlaw_service.jobs.record import JobRecord
from memlaw_service.jobs.store import Store

# A page ends early once it holds this much, so that large rows cannot add up.
_PAGE_BYTES = 4 * 2**20
_CHUNKS_A_READ = 4

_NOT_FINISHED = Problem.of(409, "job_not_finished", "The job has not ended yet.", "Wait for it, or cancel it.")
_CANCELED = Problem.of(409, "job_canceled", "The job was canceled before it had an answer.", "Submit it again.")
_DELETED = Problem.of(404, "job_not_found", "The job was deleted while it was being read.", "Submit it again.")
LOST = Problem.of(
    410,
    "job_data_lost",
    "Part of the job is missing from the store, as when Redis evicts keys.",
    "Delete it, submit it again, and have the operator check the store.",
)


def page(store: Store, job: JobRecord, cursor: int, limit: int) -> bytes:
    """The result as one JSON object, with at most `limit` rows, and `next_cursor` if more follow."""
    if job.operation == BATCHES:
        rows, following = rows_from(store, job, cursor, limit)
        tail = b"" if following is None else b',"next_cursor":"%d"' % following
        return b'{"rows":[%s]%s}' % (b",".join(rows), tail)
    content = _only_reply(store, job)
    # Parsing a large reply would hold up the whole process. One with so few objects fits its first page.
    if not cursor and content.count(b"{") <= limit:
        return content
    reply = pydantic_core.from_json(content)
    if "rows" in reply:
        if cursor + limit < len(reply["rows"]):
            reply["next_cursor"] = str(cursor + limit)
        reply["rows"] = reply["rows"][cursor : cursor + limit]
    return pydantic_core.to_json(reply)


def rows_from(store: Store, job: JobRecord, cursor: int, limit: int) -> tuple[list[bytes], int | None]:
    """The stored rows from the index `cursor` on, and the index of the next one if there is any."""
    if job.finished_at is None:
        raise ProblemError(_NOT_FINISHED)
    if job.error:
        raise ProblemError(job.error)
    rows: list[bytes] = []
    size = 0
    while chunks := store.chunks(job.id, cursor, _CHUNKS_A_READ):
        for chunk in chunks:
            stored = chunk.rows.split(b"\n")
            _check_gap(store, job, cursor, first := chunk.end - len(stored))
            for index in range(max(cursor, first), chunk.end):
                if len(rows) == limit or size >= _PAGE_BYTES:
                    return rows, index
                rows.append(stored[index - chunk.end])
                size += len(rows[-1])
            cursor = chunk.end
    _check_gap(store, job, cursor, job.total)
    return rows, None


def _check_gap(store: Store, job: JobRecord, start: int, end: int) -> None:
    """Only canceling leaves lines without rows. A result with any other gap must not pass for a whole one."""
    if start >= end:
        return
    if job.status == "canceled" and job.skipped is None:
        # Without the spans, only a count can tell.
        is_whole = _count_rows(store, job) == job.completed + job.failed
    else:
        is_whole = sum(max(min(end, stop) - max(start, first), 0) for first, stop in job.skipped or []) == end - start
    if not is_whole:
        raise ProblemError(LOST if store.get(job.id) else _DELETED)


def _count_rows(store: Store, job: JobRecord) -> int:
    count = cursor = 0
    while chunks := store.chunks(job.id, cursor, _CHUNKS_A_READ):
        count, cursor = count + sum(chunk.rows.count(b"\n") + 1 for chunk in chunks), chunks[-1].end
    return count


def _only_reply(store: Store, job: JobRecord) -> bytes:
    rows, _ = rows_from(store, job, 0, 1)
    if not rows:
        raise ProblemError(_CANCELED)
    return rows[0].partition(b'"response":')[2][:-1]
