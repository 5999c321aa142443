"""Real processes on loopback, for the tests and the benchmarks."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

MEMLAW = str(Path(sys.executable).with_name("memlaw"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return result


def environment(**settings):
    """This process's environment without its memlaw settings, and with the given ones."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MEMLAW_")}
    return inherited | {f"MEMLAW_{name.upper()}": str(value) for name, value in settings.items()}


def run_memlaw(*arguments, stdin=None, **settings):
    command = [MEMLAW, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, env=environment(**settings), capture_output=True, text=True, timeout=120
    )


class Process:
    """A command in a process group of its own, so that its children can be cleaned up with it."""

    def __init__(self, command, log, env=None):
        self.command, self.log, self.env = [str(part) for part in command], Path(log), env
        self._groups = []

    def is_ready(self):
        return True

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log, start_new_session=True)
        self._groups.append(self.process)
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), 60)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        """kill -9 of the main process alone."""
        self.process.kill()
        self.process.wait()

    def kill_with_children(self):
        while self._groups:
            leader = self._groups.pop()
            with suppress(ProcessLookupError):
                os.killpg(leader.pid, signal.SIGKILL)
            leader.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill_with_children()


class HttpProcess(Process):
    def __init__(self, command, log, env=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__([*command, "--port", self.port], log, env)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz")


class Service(HttpProcess):
    def __init__(self, folder, **settings):
        super().__init__([MEMLAW, "serve"], folder / "api.log", environment(**settings))
