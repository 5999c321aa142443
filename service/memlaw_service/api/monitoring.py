"""Request ids, the request log, metrics and health checks."""

import random
import time
from functools import cache

import prometheus_client as prometheus
from fastapi import APIRouter, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import ProblemError
from memlaw_service.api.errors import PROBLEM_RESPONSES
from memlaw_service.api.job_access import JobAccess
from memlaw_service.jobs.record import ENDED, QUEUES
from memlaw_service.jobs.store import StoreFull, StoreUnavailable
from memlaw_service.logs import log

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

_REQUEST_SECONDS = prometheus.Histogram(
    "memlaw_request_seconds",
    "How long requests took.",
    ["method", "route", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2, 10),
)
_STORE_UP = prometheus.Gauge("memlaw_store_up", "Whether the job store answers.")
_JOBS = prometheus.Gauge("memlaw_jobs", "Jobs waiting or running in each queue, and jobs that have ended.", ["lane"])
_STORED_BYTES = prometheus.Gauge("memlaw_stored_bytes", "What counts against the cap on stored bytes.")

_histogram = cache(_REQUEST_SECONDS.labels)


class Monitoring:
    """ASGI middleware. It records the route's pattern and nothing that the caller wrote, so no key reaches a log."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = scope.setdefault("state", {})
        request_id = state["request_id"] = f"{random.getrandbits(64):016x}"
        status, start = 500, time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            seconds = time.perf_counter() - start
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            _histogram(method, route, status).observe(seconds)
            log.info(
                f"request request_id={request_id} method={method} route={route} status={status} ms={1e3 * seconds:.1f} "
                f"owner={state.get('owner') or '-'} job_id={state.get('job_id', '-')}"
            )


def monitoring_router(jobs: JobAccess) -> APIRouter:
    router = APIRouter(tags=["monitoring"], responses=PROBLEM_RESPONSES)

    @router.get("/healthz", operation_id="healthz", summary="Whether the process is alive.")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz", operation_id="readyz", summary="Whether jobs can be accepted.")
    async def readyz() -> dict[str, str]:
        try:
            await jobs.run(None, jobs.manager.check_ready)
        except StoreFull as error:
            raise ProblemError(Problem.of(503, "store_full", str(error), "Delete old jobs, or make room.")) from None
        return {"status": "ok"}

    def measure_store() -> None:
        for lane in (*QUEUES, ENDED):
            _JOBS.labels(lane).set(jobs.store.count(lane))
        _STORED_BYTES.set(sum(jobs.store.usage().values()))

    @router.get("/metrics", operation_id="metrics", summary="Prometheus metrics.", response_class=Response)
    async def metrics() -> Response:
        try:
            await jobs.run(None, measure_store)
            _STORE_UP.set(1)
        except StoreUnavailable:
            _STORE_UP.set(0)
        return Response(prometheus.generate_latest(), media_type=prometheus.CONTENT_TYPE_LATEST)

    return router
