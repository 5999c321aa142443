"""`memlaw jobs`"""

import json
from dataclasses import dataclass
from typing import Annotated

from cyclopts import App, Parameter

from memlaw_cli.render import print_table
from memlaw_client.client import Client
from memlaw_client.contract.jobs import Job

app = App(name="jobs", help="List, inspect, cancel and delete your jobs on the service.")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    server: str | None = None
    """The service's URL. The default is MEMLAW_URL, or else the local service."""
    json: Annotated[bool, Parameter(negative="")] = False
    """Print JSON."""


_DEFAULTS = Options()


@app.default
@app.command(name="list")
def list_jobs(*, limit: int = 20, cursor: str | None = None, options: Options = _DEFAULTS) -> None:
    """List your jobs, newest first."""
    with Client(options.server) as client:
        page = client.jobs(cursor=cursor, limit=limit)
    if options.json:
        print(page.model_dump_json(exclude_none=True, indent=2))
        return
    _print_jobs(page.jobs)
    if page.next_cursor:
        print(f"For older jobs, add --cursor {page.next_cursor}")


@app.command
def show(job: str, /, *, options: Options = _DEFAULTS) -> None:
    """Show a job's status, progress and error."""
    with Client(options.server) as client:
        _print_job(client.job(job), options)


@app.command
def result(job: str, /, *, options: Options = _DEFAULTS) -> None:
    """Print the result of a job that has ended, as JSON."""
    with Client(options.server) as client:
        print(json.dumps(client.result(job), indent=2))


@app.command
def cancel(job: str, /, *, options: Options = _DEFAULTS) -> None:
    """Stop a job. The rows that it has finished are kept."""
    with Client(options.server) as client:
        _print_job(client.cancel(job), options)


@app.command
def delete(job: str, /, *, options: Options = _DEFAULTS) -> None:
    """Stop a job and remove it with its result."""
    with Client(options.server) as client:
        client.delete(job)


def _print_job(job: Job, options: Options) -> None:
    if options.json:
        print(job.model_dump_json(exclude_none=True, indent=2))
        return
    _print_jobs([job])
    if job.waiting_for:
        print(f"Waiting for: {job.waiting_for}")
    if job.error:
        print(job.error.detail)


def _print_jobs(jobs: list[Job]) -> None:
    rows = (
        (
            job.id,
            job.operation,
            job.status,
            f"{job.progress.completed:,}/{job.progress.total:,}",
            f"{job.progress.failed:,}",
            f"{job.created_at.astimezone():%Y-%m-%d %H:%M}",
        )
        for job in jobs
    )
    print_table(["id", "operation", "status", "answered", "failed", "created"], rows)
