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

        told: set[str] = set()

        def update(current: Job) -> None:
            if current.waiting_for and current.waiting_for not in told:
                told.add(current.waiting_for)
                bar.console.print(f"Waiting for: {current.waiting_for}", markup=False, highlight=False, soft_wrap=True)
            done = current.progress.completed + current.progress.failed
            bar.update(task, description=current.status, completed=done, failed=current.progress.failed)

        update(job)
        yield update
