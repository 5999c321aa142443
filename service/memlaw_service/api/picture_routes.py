"""Pictures as files, and the picture of a job."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from memlaw_client.contract.plots import MEDIA_TYPES, Picture, SweepDrawing, is_plot
from memlaw_client.contract.problem import Problem
from memlaw_client.contract.sweeps import SWEEPS
from memlaw_client.errors import ProblemError
from memlaw_service.api import deferred
from memlaw_service.api.compute import Compute
from memlaw_service.api.errors import PROBLEM_RESPONSES, problem_response
from memlaw_service.api.job_access import JobAccess

PICTURE_RESPONSE: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The picture",
        "content": {each: {"schema": {"type": "string", "format": "binary"}} for each in MEDIA_TYPES.values()},
    }
}

# An SVG that is opened by itself is a document, and must not run anything.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}
_NO_PICTURE = Problem.of(422, "not_applicable", "This job is neither a sweep nor a plot.", "Read its result.", "job_id")


def picture_response(reply: bytes) -> Response:
    picture = Picture.model_validate_json(reply)
    return Response(picture.content, headers=_HEADERS, media_type=MEDIA_TYPES[picture.format])


def picture_router(jobs: JobAccess, compute: Compute) -> APIRouter:
    router = APIRouter(tags=["plots"], responses=PROBLEM_RESPONSES | PICTURE_RESPONSE)

    @router.get(
        "/v1/jobs/{job_id}/plot",
        operation_id="job_plot",
        summary="The picture of a sweep, or of a plot that ran as a job and keeps its own options.",
        response_class=Response,
    )
    async def plot(request: Request, job_id: str, drawing: Annotated[SweepDrawing, Query()]) -> Response:
        job = await jobs.own(request, job_id)
        if is_plot(job.operation):
            return picture_response(await jobs.page(job, 0, 1))
        if job.operation != SWEEPS:
            raise ProblemError(_NO_PICTURE)
        rows = await jobs.summarise(deferred.rows_to_draw, job, drawing.target)
        outcome = await compute.draw(request, deferred.draw_sweep, rows, drawing)
        return problem_response(outcome) if isinstance(outcome, Problem) else picture_response(outcome)

    return router
