"""Celery as the way to wake workers. A message names only a queue; the store says what to do."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError
from redis.connection import parse_url

from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.record import QUEUES, Queue
from memlaw_service.jobs.redis_store import RedisStore
from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.settings import Settings

TASK = "memlaw.work"

# Workers report every second.
_ALIVE_SECONDS = 5
# A message may be lost, so kombu need not keep it until it is acknowledged. A full Redis would refuse that.
_TRANSPORT = {"socket_timeout": 3, "socket_connect_timeout": 1, "max_retries": 0, "ack_emulation": False}


def broker_queue(queue: Queue) -> str:
    return f"memlaw.{queue}"


def _connection_settings(url: str) -> dict[str, Any]:
    """The URL as the store reads it. kombu would split it at a semicolon, fail on options and trust any server."""
    parts = parse_url(url)  # type: ignore[no-untyped-call]
    user, password = (quote(parts.get(name, ""), safe="") for name in ("username", "password"))
    host = f"[{parts['host']}]" if ":" in parts["host"] else parts["host"]
    tls = {"ssl_cert_reqs": "required"} | {name: value for name, value in parts.items() if name.startswith("ssl_")}
    plain = f"redis://{user}:{password}@{host}:{parts.get('port', 6379)}/{parts.get('db', 0)}"
    # Another program's CELERY_BROKER_URL would override `broker_url`.
    return {"broker_read_url": plain, "broker_write_url": plain, "broker_use_ssl": url.startswith("rediss:") and tls}


class Broker:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis_url
        url = settings.redis_url.get_secret_value()
        self.store = RedisStore(url)
        self.leases = Leases(self.store, settings)
        self.celery = Celery("memlaw")
        self.celery.conf.update(
            **_connection_settings(url),
            # Publishing must fail quickly. The maintenance tries again within a second.
            task_publish_retry=False,
            broker_connection_timeout=1,
            broker_transport_options=_TRANSPORT,
            # Redis needs no declaration of a queue, and a full one would refuse it.
            task_queues={broker_queue(queue): {"no_declare": True} for queue in QUEUES},
            # Workers outlast any outage of Redis, and any command that it refuses.
            broker_channel_error_retry=True,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            # Leases are the only retry, and results go to the store.
            task_acks_late=False,
            task_ignore_result=True,
            # A busy worker must not sit on a message that would wake an idle one.
            worker_prefetch_multiplier=1,
            worker_disable_prefetch=True,
            # CUDA fails after a fork, and a spawned child needs time for its imports.
            worker_pool_start_method="spawn",
            worker_proc_alive_timeout=60,
            worker_enable_remote_control=False,
            worker_redirect_stdouts=False,
        )

    def wake(self, queue: Queue) -> None:
        """Publish a message if there is work and none is waiting, so that busy workers never mean a growing queue."""
        with self.store.connected() as client:
            if client.llen(broker_queue(queue)) or not self.leases.has_work(queue):
                return
        try:
            self.celery.send_task(TASK, args=[queue], queue=broker_queue(queue))
        except (OperationalError, RedisError) as error:
            raise StoreUnavailable(f"Redis: {error}") from None

    def report_alive(self, queues: Sequence[Queue]) -> None:
        with self.store.connected() as client:
            for queue in queues:
                client.set(f"memlaw:alive:{queue}", 1, ex=_ALIVE_SECONDS)

    def has_worker(self, queue: Queue) -> bool:
        with self.store.connected() as client:
            return bool(client.exists(f"memlaw:alive:{queue}"))

    def wake_all(self) -> None:
        for queue in QUEUES:
            self.wake(queue)
