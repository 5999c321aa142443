"""The tree of commands."""

from cyclopts import App

from memlaw_cli import jobs
from memlaw_cli.batch import batch
from memlaw_cli.figure import figure
from memlaw_cli.operation_commands import add_operation_commands
from memlaw_cli.serve import serve, worker
from memlaw_cli.sweep import sweep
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
    app.command(sweep)
    app.command(figure)
    app.command(jobs.app)
    app.command(serve)
    app.command(worker)
    return app
