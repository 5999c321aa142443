"""Runs the application on uvicorn."""

import asyncio
import signal
import socket
from contextlib import AbstractContextManager

import uvicorn

from memlaw_service.api.app import create_app
from memlaw_service.jobs.manager import JobManager
from memlaw_service.settings import Settings


class _Server(uvicorn.Server):
    """Sets `stopping` before it waits for open requests. An application's lifespan hears of a shutdown only after."""

    def __init__(self, config: uvicorn.Config, stopping: asyncio.Event) -> None:
        super().__init__(config)
        self._stopping = stopping

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        await super().shutdown(sockets)


def run_server(
    settings: Settings, manager: JobManager, background: AbstractContextManager[object], *, host: str, port: int
) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    stopping = asyncio.Event()
    app = create_app(settings, manager, background, stopping)
    # Clients drop idle connections after 5 to 60 seconds. If the server did so first, a request could meet the close.
    config = uvicorn.Config(
        app, host, port, access_log=False, ws="none", lifespan="on", timeout_keep_alive=75, timeout_graceful_shutdown=5
    )
    server = _Server(config, stopping)
    # uvicorn raises Ctrl-C again once it has stopped, and this keeps that a clean exit.
    signal.signal(signal.SIGINT, server.handle_exit)
    server.run()
