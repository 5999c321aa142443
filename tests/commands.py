"""The command, run in this process, which saves a second or more of imports each time.

The docs' examples that need a shell and the tests of signals run it as a process of its own.
"""

import gc
import io
import os
import sys
from subprocess import CompletedProcess
from unittest.mock import patch

from memlaw_cli.main import main
from tests.processes import environment


def run_command(*arguments, stdin="", **settings):
    """Gives what `run_memlaw` does."""
    given = {"stdin": stdin.encode(), "stdout": b"", "stderr": b""}
    streams = {name: io.TextIOWrapper(io.BytesIO(data), "utf-8", write_through=True) for name, data in given.items()}
    command, code, thresholds = ["memlaw", *map(str, arguments)], 0, gc.get_threshold()
    with patch.multiple(sys, argv=command, **streams), patch.dict(os.environ, environment(**settings), clear=True):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
        finally:
            gc.set_threshold(*thresholds)
    out, error = (streams[name].buffer.getvalue().decode().replace("\r\n", "\n") for name in ("stdout", "stderr"))
    if isinstance(code, str):
        code, error = 1, f"{error}{code}\n"
    return CompletedProcess(command, code, out, error)
