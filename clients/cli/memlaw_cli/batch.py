"""`memlaw batch`"""

import json
import sys
from pathlib import Path
from typing import Any

from memlaw_cli.errors import UsageError
from memlaw_cli.files import check_output, read_text
from memlaw_cli.following import conclude, following
from memlaw_client.client import Client
from memlaw_client.contract.jobs import BATCHES
from memlaw_client.export import Format
from memlaw_client.job_methods import of_operation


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
    check_output(output, file)
    with Client(server) as client:
        current = client.submit_batch(_requests(file)) if file else client.run(of_operation(job or "", BATCHES))
        with following("batch", current, output=output, format=format, server=server):
            current = client.wait(current, progress=True)
            client.save_batch(current, output or sys.stdout, format)
    conclude(current, "answered")


def _requests(file: Path) -> list[Any]:
    lines = [line for line in read_text(file).split("\n") if line.strip()]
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
