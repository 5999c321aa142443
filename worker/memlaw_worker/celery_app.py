"""The Celery worker. Importing this module reads the settings, as each spawned child must."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress

from celery import signals
from celery.utils.log import current_process_index

from memlaw_service.jobs.manager import JobManager
from memlaw_service.jobs.record import Queue
from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.logs import configure_logs, log
from memlaw_service.settings import Settings
from memlaw_worker.broker import TASK, Broker, broker_queue
from memlaw_worker.children import ReliefWorkers
from memlaw_worker.maintenance import Maintenance
from memlaw_worker.runner import SLICE_SECONDS, Runner

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_settings = Settings()
_broker = Broker(_settings)
_runner = Runner(_broker.leases, _settings)

app = _broker.celery
app.conf.imports = [__name__]


def _work(queue: Queue) -> None:
    """Work for about one slice, so that a shutdown is never far away, and pass the word on."""

    def wake_another() -> None:
        with suppress(StoreUnavailable):
            _broker.wake(queue)

    deadline = time.monotonic() + SLICE_SECONDS
    try:
        while time.monotonic() < deadline and _runner.run_slice(queue, on_claim=wake_another):
            pass
    except StoreUnavailable as error:
        log.warning("store_unavailable reason=%r", str(error))
    wake_another()


def _set_up_logs(**_: object) -> None:
    configure_logs(_settings)


def _leave_process_group(**_: object) -> None:
    """A signal to the worker's group is for the parent. Only the parent's own SIGTERM may end a child."""
    os.setpgid(0, 0)
    for number in _STOP_SIGNALS:
        # Ignoring a signal drops one that came while it was blocked.
        signal.signal(number, signal.signal(number, signal.SIG_IGN))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)


def _take_number(**_: object) -> None:
    """A child that replaces a dead one gets its number, and so its GPU."""
    _runner.process = current_process_index(base=0)
    log.info("process_ready number=%d", _runner.process)


app.task(name=TASK)(_work)
signals.setup_logging.connect(_set_up_logs)
signals.worker_process_init.connect(_leave_process_group)
signals.worker_process_init.connect(_take_number)
signals.worker_ready.connect(lambda **_: log.info("worker_ready"), weak=False)


def run_worker(queues: Sequence[Queue], concurrency: int) -> None:
    """Work until SIGTERM or Ctrl-C, and then finish what is in hand."""
    configure_logs(_settings)
    maintenance, relief = Maintenance(), ReliefWorkers(_settings, max(concurrency, 2), queues, _broker.leases)
    # Workers look for lapsed leases too, so that jobs finish while the API is down.
    maintenance.chores += [
        lambda: _broker.report_alive(queues),
        _broker.wake_all,
        relief.relieve,
        JobManager(_broker.store, _settings).expire,
    ]
    options = ["--queues", ",".join(map(broker_queue, queues)), "--concurrency", str(concurrency), "--pool", "prefork"]
    with relief, maintenance:
        # Children inherit the block, which covers their start. This process still gets both, on its other thread.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        app.worker_main(["--quiet", "worker", *options, "--without-gossip", "--without-mingle", "--without-heartbeat"])
