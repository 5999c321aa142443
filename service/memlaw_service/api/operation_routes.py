"""One POST route for each operation, and one each for batches and sweeps."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from memlaw_client.contract.base import Reply
from memlaw_client.contract.jobs import BATCHES, MOST_PAGE_ROWS, PAGE_ROWS, BatchPage, BatchRequest, Job
from memlaw_client.contract.operation import Operation
from memlaw_client.contract.plots import is_plot
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import SWEEPS, SweepReply, SweepRequest
from memlaw_service.api.bodies import JSON, Room, Upload
from memlaw_service.api.compute import INLINE_OPERATIONS, Compute
from memlaw_service.api.errors import PROBLEM_RESPONSES, problem_response
from memlaw_service.api.job_access import JobAccess
from memlaw_service.api.picture_routes import PICTURE_RESPONSE, picture_response
from memlaw_service.api.preferences import PREFER_PARAMETER, Preferences
from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.operations.lines import Lines
from memlaw_service.operations.registry import SERVED, to_json

_BATCHES = Operation(BATCHES, BatchRequest, BatchPage, "Up to 100,000 mixed requests as one job.")
_SWEEPS = Operation(SWEEPS, SweepRequest, SweepReply, "Train a grid of sequence models as one job.")
# Routes are tried in order, which takes long enough to matter to the quickest.
_ALL: list[Operation[Any]] = sorted(
    [*SERVED.values(), _BATCHES, _SWEEPS], key=lambda each: each.name not in INLINE_OPERATIONS
)
_JOB_RESPONSE = {"model": Job, "description": "A job, at Location"}
_KEY_PARAMETER = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "Sending the same request with the same key again gives the same job.",
}
_WRITING_SECONDS_A_BYTE = 1e-7


class OperationRoutes:
    """The routes answer from their unparsed bodies, because FastAPI would parse a large one on the event loop."""

    def __init__(self, compute: Compute, jobs: JobAccess, room: Room) -> None:
        self._compute, self._jobs, self._room = compute, jobs, room

    def add_to(self, app: FastAPI) -> None:
        answer = self._answer

        class Unparsed(APIRoute):
            async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
                if scope["method"] != "POST":
                    return await super().handle(scope, receive, send)
                response = await answer(self.name, Request(scope, receive))
                return await response(scope, receive, send)

        for operation in _ALL:
            draws = is_plot(operation.name)
            app.router.add_api_route(
                operation.path,
                _signature(operation),
                methods=["POST"],
                name=operation.name,
                operation_id=operation.name.replace("/", "_"),
                summary=operation.summary,
                tags=["plots" if draws else "operations"],
                response_model=None if draws else operation.reply,
                response_class=Response if draws else JSONResponse,
                responses={202: _JOB_RESPONSE, **PROBLEM_RESPONSES, **(PICTURE_RESPONSE if draws else {})},
                openapi_extra={"parameters": [PREFER_PARAMETER, _KEY_PARAMETER]},
                route_class_override=Unparsed,
            )

    async def _answer(self, name: str, request: Request) -> Response:
        with Upload(request, self._room) as upload:
            return await self._respond(name, request, await upload.read())

    async def _respond(self, name: str, request: Request, body: bytes) -> Response:
        preferences = Preferences.of(request)
        if name == BATCHES:
            # A dead store is reported before the time goes into reading a large batch.
            await self._jobs.run(request.state.owner, self._jobs.store.now)
            outcome: bytes | Problem | Lines = await self._compute.split_batch(request, body)
        elif name == SWEEPS:
            outcome = await self._compute.plan_sweep(request, body)
        else:
            outcome = await self._compute.answer(request, name, body, as_job=preferences.respond_async)
            # Nobody would know of a job that was not asked for, or ever delete it.
            if isinstance(outcome, Lines) and not preferences.respond_async and await request.is_disconnected():
                raise ClientDisconnect
        if isinstance(outcome, Lines):
            return await _submit(self._jobs, request, name, outcome, preferences.wait)
        return problem_response(outcome) if isinstance(outcome, Problem) else _reply(name, outcome)


def _reply(name: str, content: bytes) -> Response:
    return picture_response(content) if is_plot(name) else Response(content, media_type=JSON)


async def _submit(jobs: JobAccess, request: Request, name: str, lines: Lines, wait: int) -> Response:
    # A large write gets extra time, which a frozen store must not use up.
    await jobs.run(owner := request.state.owner, jobs.store.now)
    arguments = owner, name, lines.text, lines.reply_bytes, request.headers.get("idempotency-key"), lines.runs
    writing_seconds = len(lines.text) * _WRITING_SECONDS_A_BYTE
    job = await jobs.run(owner, jobs.manager.submit, *arguments, extra_seconds=writing_seconds)
    request.state.job_id = job.id
    location = f"{request.scope['root_path']}/v1/jobs/{job.id}"
    # The job is stored, so the caller must learn its id even if the store fails now.
    with suppress(StoreUnavailable):
        if wait and (job := await jobs.wait(job, wait)).finished_at is not None:
            page = await jobs.page(job, 0, PAGE_ROWS if name == BATCHES else MOST_PAGE_ROWS)
            response = _reply(name, page)
            response.headers["Content-Location"] = f"{location}/{'plot' if is_plot(name) else 'result'}"
            return response
    return Response(to_json(job.public()), 202, {"Location": location}, JSON)


def _signature(operation: Operation[Reply]) -> Callable[..., None]:
    """A function from which FastAPI reads the request's schema. It is never called."""

    def describe(body: Any) -> None: ...

    describe.__annotations__["body"] = operation.request
    return describe
