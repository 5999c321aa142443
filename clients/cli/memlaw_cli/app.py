"""The tree of commands."""

from cyclopts import App

from memlaw_cli.operation_commands import add_operation_commands
from memlaw_client.version import __version__

# Each is imported only when it is used.
_COMMANDS = {
    "audit": ("audit:audit", "How far back trained layers reach, and what their timescales can do for a law."),
    "batch": ("batch:batch", "Run a file of requests as one job."),
    "sweep": ("sweep:sweep", "Train a grid of sequence models on the service."),
    "figure": ("figure:figure", "Draw one of the paper's two figures."),
    "jobs": ("jobs:app", "List, read, cancel and delete jobs."),
    "serve": ("serve:serve", "Start the service, with its web page."),
    "worker": ("serve:worker", "Start a Celery worker."),
}
_HELP = """What long memory costs: the states, context and stability margin that a forecast risk needs.

Start with `memlaw plan levels.csv`, or for a law with `memlaw plan --d 0.3 --tolerance 1e-6`."""


def create_app() -> App:
    app = App(name="memlaw", help=_HELP, help_format="plaintext", version=__version__)
    add_operation_commands(app, but=_COMMANDS)
    for name, (place, summary) in _COMMANDS.items():
        app.command(f"memlaw_cli.{place}", name=name, help=summary)
    return app
