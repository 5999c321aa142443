"""One POST route for each operation."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute

from memlaw_client.contract.operations import OPERATIONS, Operation
from memlaw_client.contract.problem import PROBLEM_MEDIA_TYPE, Problem
from memlaw_service.api.bodies import JSON, json_body
from memlaw_service.api.compute import Compute
from memlaw_service.api.errors import problem_response


def add_operation_routes(app: FastAPI, compute: Compute) -> None:
    class RawRoute(APIRoute):
        """Hands the body on unparsed. FastAPI would parse it on the event loop, and take longer than most answers."""

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            async def handle(request: Request) -> Response:
                outcome = await compute.answer(self.name, await json_body(request))
                return problem_response(outcome) if isinstance(outcome, Problem) else Response(outcome, media_type=JSON)

            return handle

    for operation in OPERATIONS.values():
        app.router.add_api_route(
            operation.path,
            _signature(operation),
            methods=["POST"],
            name=operation.name,
            operation_id=operation.name.replace("/", "_"),
            summary=operation.summary,
            response_model=operation.reply,
            responses={"4XX": {"model": Problem, "description": "A refusal", "content": {PROBLEM_MEDIA_TYPE: {}}}},
            route_class_override=RawRoute,
        )


def _signature(operation: Operation[Any, Any]) -> Callable[..., None]:
    """A function from which FastAPI reads the request's schema. It is never called."""

    def describe(body: Any) -> None: ...

    describe.__annotations__["body"] = operation.request
    return describe
