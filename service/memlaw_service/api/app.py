"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from memlaw_client.version import __version__
from memlaw_service.api.compute import Compute
from memlaw_service.api.errors import install_error_handlers
from memlaw_service.api.operation_routes import add_operation_routes


def create_app() -> FastAPI:
    compute = Compute()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await compute.warm_up()
        yield

    app = FastAPIOffline(
        redoc_url=None,
        title="memlaw",
        summary="What long memory costs: the states, context and stability margin that a forecast risk needs.",
        version=__version__,
        lifespan=lifespan,
        separate_input_output_schemas=False,
    )
    install_error_handlers(app)
    add_operation_routes(app, compute)

    @app.get("/healthz", summary="Whether the process is alive.")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    return app
