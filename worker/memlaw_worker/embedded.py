"""Workers as children of `memlaw serve`, claiming straight from SQLite. Run as a module, this is one of them."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import AbstractContextManager

from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.opening import open_store
from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.logs import configure_logs, log
from memlaw_service.settings import Settings
from memlaw_service.sweeps.extra import servable_queues
from memlaw_worker.runner import Runner

_IDLE_SECONDS = 0.02
_SHUTDOWN_SECONDS = 10.0


class EmbeddedWorkers(AbstractContextManager["EmbeddedWorkers"]):
    """A child stops when its standard input closes, which also happens if the parent is killed."""

    def __init__(self, settings: Settings) -> None:
        self._count = settings.embedded_workers or min(os.cpu_count() or 1, 4)
        self._environment = os.environ | {"MEMLAW_DATA_DIR": str(settings.data_dir)}
        self._children: dict[int, subprocess.Popen[bytes]] = {}

    def replenish(self) -> None:
        for number in range(self._count):
            if child := self._children.get(number):
                if child.poll() is None:
                    continue
                log.warning("worker_died pid=%d code=%d", child.pid, child.returncode)
            # -P keeps the working directory off the module path.
            command = [sys.executable, "-P", "-m", __name__, str(number)]
            # In a group of its own, a child is safe from Ctrl-C even during its imports.
            self._children[number] = subprocess.Popen(
                command, stdin=subprocess.PIPE, env=self._environment, process_group=0
            )

    def __exit__(self, *_: object) -> None:
        for child in self._children.values():
            if child.stdin:
                child.stdin.close()
        for child in self._children.values():
            try:
                child.wait(_SHUTDOWN_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


def work(number: int) -> None:
    settings = Settings()
    configure_logs(settings)
    runner = Runner(Leases(open_store(settings), settings), settings, number)

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        runner.stopping.set()

    threading.Thread(target=stop_with_parent, daemon=True).start()
    # A service manager may signal every process of the service. The parent decides when to stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)
    queues = servable_queues()
    while not runner.stopping.is_set():
        try:
            if not sum(runner.run_slice(queue) for queue in queues):
                runner.stopping.wait(_IDLE_SECONDS)
        except StoreUnavailable as error:
            log.warning("store_unavailable reason=%r", str(error))
            runner.stopping.wait(1)


if __name__ == "__main__":
    work(int(sys.argv[1]))
