"""The SDK's methods for jobs and batches. Each takes a job or its id."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pydantic_core

from memlaw_client.binding import Method
from memlaw_client.contract.jobs import BATCHES, MOST_PAGE_ROWS, BatchLine, BatchRow, Job, JobPage
from memlaw_client.errors import MemlawError
from memlaw_client.export import Destination, Format, row_writer
from memlaw_client.flows import Exchange, Flow, job_path
from memlaw_client.progress import progress_bar

JobLike = Job | str
Line = BatchLine | Mapping[str, Any]


def _job_from(exchange: Exchange) -> Flow[Job]:
    return Job.model_validate_json((yield exchange).content)


def _known(given: JobLike) -> Flow[Job]:
    return (yield from job(given)) if isinstance(given, str) else given


def of_operation(job: JobLike, operation: str) -> Flow[Job]:
    """The job, if it is a batch or a sweep as `operation` says."""
    if (found := (yield from _known(job))).operation != operation:
        kind = "batch" if operation == BATCHES else "sweep"
        raise MemlawError(f"That job is not a {kind}. Read it with `result`, or with: memlaw jobs result {found.id}")
    return found


def submit(operation: str, body: Mapping[str, Any], *, idempotency_key: str | None = None) -> Flow[Job]:
    """Start any operation as a job, without waiting for it."""
    return _job_from(Exchange.post(operation, body, key=idempotency_key, as_job=True))


def submit_batch(requests: Iterable[Line], *, idempotency_key: str | None = None) -> Flow[Job]:
    """Start a batch of lines with `custom_id`, `operation` and `body`, without waiting for it."""
    return submit(BATCHES, {"requests": list(requests)}, idempotency_key=idempotency_key)


def job(job: JobLike) -> Flow[Job]:
    """The job as it stands now."""
    return _job_from(Exchange("GET", job_path(job)))


def jobs(*, cursor: str | None = None, limit: int | None = None) -> Flow[JobPage]:
    """A page of your jobs, newest first."""
    response = yield Exchange("GET", "/v1/jobs", query={"cursor": cursor, "limit": limit})
    return JobPage.model_validate_json(response.content)


def cancel(job: JobLike) -> Flow[Job]:
    """Stop a job. The rows that it has finished are kept."""
    return _job_from(Exchange("POST", job_path(job, "/cancel")))


def delete(job: JobLike) -> Flow[None]:
    """Stop a job and remove it with its result."""
    yield Exchange("DELETE", job_path(job))


def wait(job: JobLike, *, progress: bool = False) -> Flow[Job]:
    """Wait until a job has ended, through restarts of the service. `progress` draws a bar on standard error."""
    current = yield from _known(job)
    with progress_bar(current, enabled=progress) as update:
        while not current.is_finished:
            current = yield from _job_from(Exchange("GET", job_path(job), headers={"Prefer": "wait=1"}, patient=True))
            update(current)
    return current


def _each_page(job: JobLike, take: Callable[[dict[str, Any]], None]) -> Flow[None]:
    cursor = None
    while True:
        query = {"cursor": cursor, "limit": MOST_PAGE_ROWS}
        response = yield Exchange("GET", job_path(job, "/result"), query=query, patient=cursor is not None)
        page = pydantic_core.from_json(response.content)
        cursor = page.pop("next_cursor", None)
        take(page)
        if cursor is None:
            return


def result(job: JobLike) -> Flow[dict[str, Any]]:
    """The whole result of a job that has ended, as plain data. A failed job raises its error."""
    pages: list[dict[str, Any]] = []
    yield from _each_page(job, pages.append)
    return pages[0] | {"rows": [row for page in pages for row in page["rows"]]} if len(pages) > 1 else pages[0]


def save_batch(job: JobLike, destination: Destination, format: Format | None = None) -> Flow[None]:
    """Write the rows of a batch that has ended, a page at a time. A name ending in .csv gives CSV, others JSONL."""
    yield from of_operation(job, BATCHES)
    with row_writer(destination, format) as write:
        yield from _each_page(job, lambda page: write(page["rows"]))


def batch(requests: Iterable[Line], *, progress: bool = False) -> Flow[list[BatchRow]]:
    """Run a batch and return its rows in order. A line that fails has an `error` in place of its `response`."""
    finished = yield from wait((yield from submit_batch(requests)), progress=progress)
    return [BatchRow.model_validate(row) for row in (yield from result(finished))["rows"]]


class JobMethods:
    submit = Method(submit)
    submit_batch = Method(submit_batch)
    job = Method(job)
    jobs = Method(jobs)
    cancel = Method(cancel)
    delete = Method(delete)
    wait = Method(wait)
    result = Method(result)
    save_batch = Method(save_batch)
    batch = Method(batch)
