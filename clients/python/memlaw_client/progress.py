"""A job's progress on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memlaw_client.contract.jobs import Job


@contextmanager
def progress_bar(job: Job, *, enabled: bool) -> Iterator[Callable[[Job], None]]:
    """Gives a function that redraws the bar."""
    if not enabled:
        yield lambda _: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        "{task.fields[failed]} failed",
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("", total=job.progress.total, failed=0)

        def update(current: Job) -> None:
            done = current.progress.completed + current.progress.failed
            bar.update(task, description=current.status, completed=done, failed=current.progress.failed)

        update(job)
        yield update
