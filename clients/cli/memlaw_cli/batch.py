"""`memlaw batch`"""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any

from memlaw_cli.errors import UsageError
from memlaw_cli.files import read_text
from memlaw_client.client import Client
from memlaw_client.export import Format
from memlaw_client.job_methods import require_batch

_INTERRUPTED = 130


def batch(
    file: Path | None = None,
    /,
    *,
    job: str | None = None,
    output: Path | None = None,
    format: Format | None = None,
    server: str | None = None,
) -> None:
    """Run a file of requests on the service as one job, and write their results.

    Parameters
    ----------
    file
        JSON lines with custom_id, operation and body, or - for standard input.
    job
        Re-attach to this job instead of submitting a file.
    output
        Where to write the results. The default is standard output.
    format
        The default is csv for an output that ends in .csv, and otherwise jsonl.
    server
        The service's URL. The default is MEMLAW_URL, or else the local service.
    """
    if (file is None) == (job is None):
        raise UsageError("Give a FILE to submit, or --job ID to re-attach.")
    if output:
        _check_output(output, file)
    with Client(server) as client:
        current = client.submit_batch(_requests(file)) if file else client.job(job or "")
        require_batch(current)
        print(f"job {current.id}", file=sys.stderr)
        try:
            current = client.wait(current, progress=True)
            client.save_batch(current, output or sys.stdout, format)
        except KeyboardInterrupt:
            options = {"--job": current.id, "--output": output, "--format": format, "--server": server}
            again = shlex.join(str(part) for option in options.items() if option[1] for part in option)
            print(f"The job goes on. Re-attach with: memlaw batch {again}", file=sys.stderr)
            sys.exit(_INTERRUPTED)
    progress = current.progress
    summary = f"{current.status}: {progress.completed:,} answered and {progress.failed:,} failed, of {progress.total:,}"
    if current.status != "succeeded":
        raise UsageError(summary)
    print(summary, file=sys.stderr)


def _check_output(output: Path, file: Path | None) -> None:
    if file and output.exists() and file.exists() and output.samefile(file):
        raise UsageError("The output would overwrite the requests. Give another name.")
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise UsageError(f"{output} cannot be written. Give a file in a folder that exists.")


def _requests(file: Path) -> list[Any]:
    lines = [line for line in read_text(file, errors="strict").split("\n") if line.strip()]
    if not lines:
        raise UsageError(f"{file} has no requests.")
    requests = [_parse(line) for line in lines]
    if not any(isinstance(request, dict) for request in requests):
        raise UsageError(f"{file} is not JSON lines. Write each request as one JSON object on a line of its own.")
    return requests


def _parse(line: str) -> Any:
    """A broken line is sent as text, so that it fails alone and keeps its place."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return line[:200]
