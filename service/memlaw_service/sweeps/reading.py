"""The rows and runs of a sweep that has ended."""

import itertools
from collections.abc import Iterator

from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import MOST_TARGETS, SWEEPS, SweepReply, SweepRow
from memlaw_client.errors import ProblemError
from memlaw_service.jobs.record import JobRecord
from memlaw_service.jobs.results import rows_from
from memlaw_service.jobs.store import Store
from memlaw_service.sweeps.stack import StoredRun
from memlaw_service.sweeps.summary import row_of

# A page ends early once this much has been read for it.
_PAGE_BYTES = 8 * 2**20

_NO_SUCH_RUN = Problem.of(404, "run_not_found", "The job has no such run.", "Take an index from a sweep's rows.")


def page(store: Store, job: JobRecord, cursor: int, limit: int) -> bytes:
    rows: list[SweepRow] = []
    for place, size, name, runs in _configurations(store, job, cursor):
        if len(rows) == limit or size >= _PAGE_BYTES:
            return SweepReply(rows=rows, next_cursor=str(place)).model_dump_json().encode()
        rows.append(row_of(name, runs))
    return SweepReply(rows=rows).model_dump_json(exclude={"next_cursor"}).encode()


def all_rows(store: Store, job: JobRecord) -> Iterator[SweepRow]:
    return (row_of(name, runs) for _, _, name, runs in _configurations(store, job, 0))


def _configurations(store: Store, job: JobRecord, cursor: int) -> Iterator[tuple[int, int, str, list[StoredRun]]]:
    """Each row's cursor, the bytes read before it, its target and its runs.

    A cursor holds the index of a configuration's first run, and how many names of its target to skip.
    """
    first, skipped = divmod(cursor, MOST_TARGETS)
    size = 0
    for _, group in itertools.groupby(_stored_runs(store, job, first), lambda each: each[0].cell.number):
        runs, sizes = zip(*group, strict=True)
        for position, (name, seeds) in list(enumerate(runs[0].cell.names.items()))[skipped:]:
            # A canceled sweep lacks some.
            if chosen := [each for seed in seeds for each in runs if each.run.seed == seed]:
                yield runs[0].run.index * MOST_TARGETS + position, size, name, chosen
        size, skipped = size + sum(sizes), 0


def _stored_runs(store: Store, job: JobRecord, first: int | None) -> Iterator[tuple[StoredRun, int]]:
    while first is not None:
        lines, first = rows_from(store, job, first, job.total)
        for line in lines:
            stored = StoredRun.model_validate_json(line)
            # No row shows them, and as Python lists they would add up.
            stored.run.parameters = None
            yield stored, len(line)


def run_detail(store: Store, job: JobRecord, index: int) -> bytes:
    lines = rows_from(store, job, index, 1)[0] if job.operation == SWEEPS else []
    if not lines or (run := StoredRun.model_validate_json(lines[0]).run).index != index:
        raise ProblemError(_NO_SUCH_RUN)
    return run.model_dump_json().encode()
