"""The entry point."""

import os
import sys

from cyclopts import App

from memlaw_cli import jobs
from memlaw_cli.batch import batch
from memlaw_cli.errors import UsageError
from memlaw_cli.operation_commands import add_operation_commands
from memlaw_cli.serve import serve, worker
from memlaw_client.errors import MemlawError
from memlaw_client.version import __version__


def create_app() -> App:
    app = App(
        name="memlaw",
        help="What long memory costs: the states, context and stability margin that a forecast risk needs.",
        help_format="plaintext",
        version=__version__,
    )
    add_operation_commands(app)
    app.command(batch)
    app.command(jobs.app)
    app.command(serve)
    app.command(worker)
    return app


def main() -> None:
    # The matrices are small, so BLAS threads only compete with each other. Helper processes inherit this.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        create_app()()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"memlaw: {error.filename}: {error.strerror}" if error.filename else f"memlaw: {error}")
    except (UsageError, MemlawError) as error:
        sys.exit(f"memlaw: {error}")
