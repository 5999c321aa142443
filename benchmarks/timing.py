"""One way to time a call, and one to weigh a program."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_COMMAND = """
import contextlib, io, sys
from memlaw_cli.main import main
sys.argv[1:] = {arguments!r}
with open({output!r}, "w") as file, contextlib.redirect_stdout(file), contextlib.redirect_stderr(io.StringIO()):
    try:
        main()
    except SystemExit as end:
        assert not end.code, end.code
"""


def timed(call: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The median seconds of a call, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def peak_memory(program: str) -> int:
    """In MB, by Linux's own high-water mark. getrusage would count the parent's memory too."""
    report = '\nprint(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])'
    return int(subprocess.check_output([sys.executable, "-c", program + report])) // 1024


def command_memory(arguments: list[str], output: str = os.devnull) -> int:
    """Runs `memlaw` with these arguments, and gives its peak in MB."""
    return peak_memory(_COMMAND.format(arguments=arguments, output=output))
