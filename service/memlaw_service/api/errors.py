"""Every failure as a problem document."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from memlaw_client.contract.problem import INTERNAL_ERROR, PROBLEM_MEDIA_TYPE, Problem
from memlaw_client.errors import ProblemError
from memlaw_service.jobs.record import NewerFormat
from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.logs import log
from memlaw_service.operations.registry import to_json
from memlaw_service.operations.validation import explain, field_path

PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, description in [("4XX", "A refusal"), ("503", "The job store is down")]
}

_FRAMEWORK_PROBLEMS = {
    404: ("not_found", "There is no such path.", "See /docs for the operations."),
    405: ("method_not_allowed", "This path does not take that method.", "Operations take POST with a JSON body."),
}
_STORE_DOWN = Problem.of(
    503, "store_unavailable", "The job store does not answer.", "Try again shortly. Calls that need no job still work."
)


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(problem), problem.status, headers, PROBLEM_MEDIA_TYPE)


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(ProblemError)
    async def raised(_: Request, error: ProblemError) -> Response:
        return problem_response(error.problem, {"Retry-After": f"{error.retry_after:g}"} if error.retry_after else None)

    @app.exception_handler(StoreUnavailable)
    async def store_down(request: Request, error: StoreUnavailable) -> Response:
        log.warning("store_unavailable request_id=%s reason=%r", request.state.request_id, str(error))
        return problem_response(_STORE_DOWN, {"Retry-After": "2"})

    @app.exception_handler(NewerFormat)
    async def too_old(_: Request, error: NewerFormat) -> Response:
        return problem_response(Problem.of(503, "newer_format", str(error), "Nothing was changed."))

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        texts = _FRAMEWORK_PROBLEMS.get(error.status_code, ("bad_request", f"{error.detail}.", "See /docs."))
        return problem_response(Problem.of(error.status_code, *texts), error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid_parameter(_: Request, failure: RequestValidationError) -> Response:
        error = failure.errors()[0]
        texts = explain(error["type"], error["msg"], error.get("ctx", {}))
        return problem_response(Problem.of(422, *texts, field_path(error["loc"][1:])))

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, __: ClientDisconnect) -> Response:
        return problem_response(Problem.of(400, "bad_request", "The body was cut short.", "Send it again."))

    @app.exception_handler(Exception)
    async def failed(request: Request, _: Exception) -> Response:
        return problem_response(INTERNAL_ERROR, {"X-Request-ID": request.state.request_id})
