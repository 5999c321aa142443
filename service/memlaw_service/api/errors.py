"""Every failure as a problem document."""

from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from memlaw_client.contract.problem import PROBLEM_MEDIA_TYPE, Problem
from memlaw_client.errors import ProblemError
from memlaw_service.operations.registry import to_json
from memlaw_service.operations.validation import explain, field_path

_FRAMEWORK_PROBLEMS = {
    404: ("not_found", "There is no such path.", "See /docs for the operations."),
    405: ("method_not_allowed", "This path does not take that method.", "Operations take POST with a JSON body."),
}


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(problem), problem.status, headers, PROBLEM_MEDIA_TYPE)


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(ProblemError)
    async def raised(_: Request, error: ProblemError) -> Response:
        return problem_response(error.problem)

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        texts = _FRAMEWORK_PROBLEMS.get(error.status_code, ("bad_request", f"{error.detail}.", "See /docs."))
        return problem_response(Problem.of(error.status_code, *texts), error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid_parameter(_: Request, failure: RequestValidationError) -> Response:
        error = failure.errors()[0]
        texts = explain(error["type"], error["msg"], error.get("ctx", {}))
        return problem_response(Problem.of(422, *texts, field_path(error["loc"][1:])))

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> Response:
        return problem_response(INTERNAL_ERROR)


INTERNAL_ERROR = Problem.of(500, "internal_error", "The service failed.", "Its log has the details.")
