"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager

from fastapi import FastAPI
from starlette.types import ASGIApp

from memlaw_client.version import __version__
from memlaw_service.api.access import Access
from memlaw_service.api.bodies import Room
from memlaw_service.api.compute import Compute
from memlaw_service.api.docs_routes import add_docs
from memlaw_service.api.errors import install_error_handlers
from memlaw_service.api.job_access import JobAccess
from memlaw_service.api.job_routes import job_router
from memlaw_service.api.monitoring import Monitoring, monitoring_router
from memlaw_service.api.operation_routes import OperationRoutes
from memlaw_service.api.page_routes import add_page
from memlaw_service.api.picture_routes import picture_router
from memlaw_service.api.prefix import Prefix
from memlaw_service.jobs.manager import JobManager
from memlaw_service.settings import Settings


def create_app(
    settings: Settings, manager: JobManager, background: AbstractContextManager[object], stopping: asyncio.Event
) -> ASGIApp:
    """`background` is entered for as long as the application serves. Once `stopping` is set, it holds no request."""
    compute, jobs = Compute(stopping, settings), JobAccess(manager, stopping)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with background:
            async with compute.running():
                yield

    app = FastAPI(
        openapi_url=None,
        title="memlaw",
        summary="What long memory costs: the states, context and stability margin that a forecast risk needs.",
        version=__version__,
        lifespan=lifespan,
        # `Monitoring` does this job, and records nothing that a caller wrote.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        separate_input_output_schemas=False,
    )
    install_error_handlers(app)
    room = Room(shared=len(set(settings.owners_by_secret.values())) > 1)
    OperationRoutes(compute, jobs, room).add_to(app)
    app.include_router(job_router(jobs))
    app.include_router(picture_router(jobs, compute))
    add_page(app, needs_key=bool(settings.owners_by_secret))
    app.include_router(monitoring_router(jobs))
    add_docs(app)
    return Monitoring(Access(Prefix(app, settings.path_prefix), settings.owners_by_secret))
