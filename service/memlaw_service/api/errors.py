"""Every failure as a problem document."""

import math
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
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
_HEADERS_BY_CODE = {"upload_timeout": {"Connection": "close"}, "unsupported_encoding": {"Accept-Encoding": "gzip"}}
# Only the log and the metrics see it. The status is the one that nginx uses.
_HUNG_UP = Problem.of(499, "hung_up", "The caller hung up.", "Send it again.")


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(problem), problem.status, headers, PROBLEM_MEDIA_TYPE)


async def error_response(request: Request, error: Exception) -> Response:
    match error:
        case ProblemError(retry_after=seconds):
            headers = {"Retry-After": str(math.ceil(seconds))} if seconds else _HEADERS_BY_CODE.get(error.code)
            return problem_response(error.problem, headers)
        case StoreUnavailable():
            log.warning("store_unavailable request_id=%s reason=%r", request.state.request_id, str(error))
            return problem_response(error.problem, {"Retry-After": "2"} if error.problem.status == 503 else None)
        case NewerFormat():
            return problem_response(Problem.of(503, "newer_format", str(error), "Nothing was changed."))
        case HTTPException():
            texts = _FRAMEWORK_PROBLEMS.get(error.status_code, ("bad_request", f"{error.detail}.", "See /docs."))
            allowed = {"Allow": _methods_of_path(request)} if error.status_code == 405 else {}
            return problem_response(Problem.of(error.status_code, *texts), {**(error.headers or {}), **allowed})
        case RequestValidationError():
            first = error.errors()[0]
            texts = explain(first["type"], first["msg"], first.get("ctx", {}))
            return problem_response(Problem.of(422, *texts, field_path(first["loc"][1:])))
        case ClientDisconnect():
            return problem_response(_HUNG_UP)
    log.error("request_failed request_id=%s", request.state.request_id, exc_info=error)
    return problem_response(INTERNAL_ERROR)


def _methods_of_path(request: Request) -> str:
    """FastAPI names those of the path's first route alone. Static files have no route."""
    pattern = getattr(request.scope.get("route"), "path", None)
    routes = [each for each in iter_route_contexts(request.app.routes) if each.path == pattern]
    methods = {method for each in routes for method in each.methods or ()} or {"GET"}
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def install_error_handlers(app: FastAPI) -> None:
    expected = ProblemError, StoreUnavailable, NewerFormat
    for kind in (*expected, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, error_response)
