"""What `memlaw batch` and `memlaw sweep` share: following a job to its end."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memlaw_cli.errors import UsageError
from memlaw_client.contract.jobs import Job

_INTERRUPTED = 130


def check_output(output: Path | None, file: Path | None) -> None:
    if output is None:
        return
    if file and output.exists() and file.exists() and output.samefile(file):
        raise UsageError("The output would overwrite the input. Give another name.")
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise UsageError(f"{output} cannot be written. Give a file in a folder that exists.")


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
