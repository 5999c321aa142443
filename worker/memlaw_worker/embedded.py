"""The program of a worker process that claims straight from the store. `children.py` starts it."""

import os
import signal
import sys
import threading
import time

from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.opening import open_store
from memlaw_service.jobs.record import QUEUES, Queue
from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.logs import configure_logs, log
from memlaw_service.settings import Settings
from memlaw_worker.runner import Runner

_IDLE_SECONDS = 0.02
# A relief worker waits this long for the next job of an owner who is shut out.
_LINGERING_SECONDS = 10.0


def work(number: int, queues: list[Queue], *, is_relief: bool) -> None:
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
    last_busy = time.monotonic()
    while not runner.stopping.is_set() and not (is_relief and time.monotonic() > last_busy + _LINGERING_SECONDS):
        try:
            if sum(runner.run_slice(queue, for_shut_out=is_relief) for queue in queues):
                last_busy = time.monotonic()
            else:
                runner.stopping.wait(_IDLE_SECONDS)
        except StoreUnavailable as error:
            log.warning("store_unavailable reason=%r", str(error))
            runner.stopping.wait(1)


if __name__ == "__main__":
    role, number, *names = sys.argv[1:]
    work(int(number), [queue for queue in QUEUES if queue in names], is_relief=role == "relief")
