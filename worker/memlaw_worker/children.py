"""Worker processes that claim straight from the store, as their parent sees them. `embedded.py` is their program."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Self

from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.record import Queue
from memlaw_service.logs import log
from memlaw_service.settings import Settings
from memlaw_worker.runner import SLICE_SECONDS

_SHUTDOWN_SECONDS = 10.0
# A job that has waited longer than a slice waits behind long lines.
_SHUT_OUT_SECONDS = 1.25 * SLICE_SECONDS
_STARTING_SECONDS = 3.0


class Children:
    """Up to `count` of them. A child stops when its standard input closes, as it does if the parent is killed."""

    def __init__(self, settings: Settings, count: int, queues: Sequence[Queue]) -> None:
        self._count, self._queues = count, queues
        self._environment = os.environ | {"MEMLAW_DATA_DIR": str(settings.data_dir)}
        self._running: dict[int, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def _vacancies(self) -> list[int]:
        for number, child in list(self._running.items()):
            if child.poll() is not None:
                del self._running[number]
                if child.returncode:
                    log.warning("worker_died pid=%d code=%d", child.pid, child.returncode)
        return [number for number in range(self._count) if number not in self._running]

    def _start(self, role: str, number: int) -> None:
        # -P keeps the working directory off the module path.
        command = [sys.executable, "-P", "-m", "memlaw_worker.embedded", role, str(number), *self._queues]
        # In a group of its own, a child is safe from Ctrl-C even during its imports.
        self._running[number] = subprocess.Popen(command, stdin=subprocess.PIPE, env=self._environment, process_group=0)

    def __exit__(self, *_: object) -> None:
        children = list(self._running.values())
        for child in children:
            if child.stdin:
                child.stdin.close()
        for child in children:
            try:
                child.wait(_SHUTDOWN_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


class EmbeddedWorkers(Children):
    """The workers of `memlaw serve` without Redis."""

    def replenish(self) -> None:
        for number in self._vacancies():
            self._start("regular", number)


class ReliefWorkers(Children):
    """Extra processes for owners who have no worker because others' long lines hold them all.

    The system then shares the cores among them. Interrupting a long line instead would throw its work away.
    """

    def __init__(self, settings: Settings, count: int, queues: Sequence[Queue], leases: Leases) -> None:
        super().__init__(settings, count, queues)
        self._leases, self._not_before = leases, 0.0

    def relieve(self) -> None:
        if time.monotonic() < self._not_before or not (vacancies := self._vacancies()):
            return
        if any(self._leases.shut_out(queue, _SHUT_OUT_SECONDS) for queue in self._queues):
            log.info("relief_started number=%d", vacancies[0])
            self._start("relief", vacancies[0])
            self._not_before = time.monotonic() + _STARTING_SECONDS
