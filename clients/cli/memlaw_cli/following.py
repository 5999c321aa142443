"""Following a job to its end."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from memlaw_cli.errors import UsageError
from memlaw_client.contract.jobs import Job

_INTERRUPTED = 130


@contextmanager
def following(command: str, job: Job, **options: object) -> Iterator[None]:
    """Ctrl-C leaves the job running, and says how to come back to it with the same options."""
    print(f"job {job.id}", file=sys.stderr)
    try:
        yield
    except KeyboardInterrupt:
        given = [(f"--{name}", str(value)) for name, value in {"job": job.id, **options}.items() if value]
        again = shlex.join(part for option in given for part in option)
        print(f"The job goes on. Re-attach with: memlaw {command} {again}", file=sys.stderr)
        sys.exit(_INTERRUPTED)


def conclude(job: Job, done: str) -> None:
    progress = job.progress
    summary = f"{job.status}: {progress.completed:,} {done} and {progress.failed:,} failed, of {progress.total:,}"
    if job.status != "succeeded":
        raise UsageError(summary)
    print(summary, file=sys.stderr)
