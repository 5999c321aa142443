"""`memlaw serve` and `memlaw worker`. Their imports are local, to keep the other commands quick."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators
from pydantic import ValidationError

from memlaw_cli.errors import UsageError
from memlaw_service.cores import usable_cores

if TYPE_CHECKING:
    from memlaw_service.settings import Settings


def serve(
    *,
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = 8000,
    data_dir: Path | None = None,
) -> None:
    """Start the HTTP service. Jobs run here, or on Celery workers if MEMLAW_REDIS_URL is set.

    Parameters
    ----------
    host
        The address to listen on. Any but a loopback address needs MEMLAW_API_KEYS.
    port
        The port to listen on.
    data_dir
        The folder for jobs and results when there is no Redis. The default is your user's data folder.
    """
    _exit_at_once_on_interrupt()

    from memlaw_service.api.access import is_loopback
    from memlaw_service.api.server import run_server
    from memlaw_service.jobs.leases import Leases
    from memlaw_service.jobs.manager import JobManager
    from memlaw_service.jobs.opening import open_store
    from memlaw_service.jobs.record import NewerFormat, Queue
    from memlaw_service.jobs.store import StoreUnavailable
    from memlaw_service.logs import configure_logs
    from memlaw_service.sweeps.extra import servable_queues
    from memlaw_worker.children import EmbeddedWorkers, ReliefWorkers
    from memlaw_worker.maintenance import Maintenance

    settings = _settings(**({"data_dir": data_dir} if data_dir else {}))
    if not is_loopback(host) and not settings.owners_by_secret:
        raise UsageError(f"Other machines could reach '{host}'. Set MEMLAW_API_KEYS=owner:secret, or leave out --host.")
    configure_logs(settings)
    maintenance = Maintenance()
    has_worker: Callable[[Queue], bool] = servable_queues().__contains__
    if settings.redis_url:
        from memlaw_worker.broker import Broker

        broker = Broker(settings)
        maintenance.chores.append(broker.wake_all)
        has_worker = broker.has_worker
    try:
        manager = JobManager(open_store(settings), settings, maintenance.nudge, has_worker)
    except (NewerFormat, StoreUnavailable) as error:
        raise UsageError(str(error)) from None

    @contextmanager
    def background() -> Iterator[None]:
        with ExitStack() as stack:
            if not settings.redis_url:
                count, queues = settings.embedded_workers or min(usable_cores(), 4), servable_queues()
                workers = stack.enter_context(EmbeddedWorkers(settings, count, queues))
                leases = Leases(manager.store, settings)
                relief = stack.enter_context(ReliefWorkers(settings, max(count, 2), queues, leases))
                maintenance.chores += [workers.replenish, relief.relieve]
            maintenance.chores += [manager.expire, manager.store.tidy]
            stack.enter_context(maintenance)
            yield

    run_server(settings, manager, background(), host=host, port=port)


def worker(
    *,
    queues: Annotated[
        list[Literal["analytic", "training"]] | None, Parameter(consume_multiple=True, negative="")
    ] = None,
    concurrency: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    device: str = "auto",
) -> None:
    """Start a Celery worker on MEMLAW_REDIS_URL. SIGTERM or Ctrl-C lets it finish what it holds.

    Parameters
    ----------
    queues
        The queues to serve. The default is both, or analytic alone without torch.
    concurrency
        The number of processes. The default is one for each GPU if it trains on any, and else one for each core.
    device
        What to train on. auto takes the GPUs if there are any, and cuda refuses to start without one. cuda:N is one
        of them, counted from 0 within CUDA_VISIBLE_DEVICES. cpu takes none.
    """
    _exit_at_once_on_interrupt()
    if sys.platform == "win32":
        raise UsageError("A worker needs Linux or macOS: Windows lacks its signals and process groups. Use WSL.")
    if not _settings().redis_url:
        raise UsageError("A worker needs MEMLAW_REDIS_URL. Without Redis, `memlaw serve` runs jobs itself.")

    from memlaw_service.sweeps.extra import TORCH_MISSING, servable_queues
    from memlaw_worker.devices import NoSuchDevice, gpu_count, use_device

    served = queues or servable_queues()
    if not set(served) <= set(servable_queues()) or (device.startswith("cuda") and "training" not in servable_queues()):
        raise UsageError(TORCH_MISSING.detail)
    try:
        use_device(device)
    except NoSuchDevice as error:
        raise UsageError(str(error)) from None
    concurrency = concurrency or ("training" in served and gpu_count()) or usable_cores()

    from memlaw_worker.celery_app import run_worker

    run_worker(served, concurrency)


def _exit_at_once_on_interrupt() -> None:
    """Until uvicorn or Celery takes Ctrl-C over there is nothing to finish, and imports report it as a crash."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _settings(**given: Any) -> "Settings":
    from memlaw_service.settings import Settings

    try:
        return Settings(**given)
    except ValidationError as failure:
        error = failure.errors(include_input=False)[0]
        name = f"MEMLAW_{error['loc'][0]}".upper()
        raise UsageError(f"{name}: {error['msg'].removeprefix('Value error, ')}.") from None
