"""The tree of commands."""

from cyclopts import App

from memlaw_cli.operation_commands import add_operation_commands
from memlaw_client.version import __version__

# Each is imported only when it is used.
_COMMANDS = {
    "batch": "batch:batch",
    "sweep": "sweep:sweep",
    "figure": "figure:figure",
    "jobs": "jobs:app",
    "serve": "serve:serve",
    "worker": "serve:worker",
}


def create_app() -> App:
    app = App(name="memlaw", help_format="plaintext", version=__version__)
    add_operation_commands(app)
    for name, place in _COMMANDS.items():
        app.command(f"memlaw_cli.{place}", name=name)
    return app
