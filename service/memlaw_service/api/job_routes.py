"""/v1/jobs"""

import math
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from memlaw_client.contract.jobs import BATCHES, MOST_PAGE_ROWS, PAGE_ROWS, Job, JobPage
from memlaw_client.contract.sweeps import MOST_RUNS, RunDetail
from memlaw_client.errors import ProblemError
from memlaw_service.api import deferred
from memlaw_service.api.bodies import JSON
from memlaw_service.api.errors import PROBLEM_RESPONSES
from memlaw_service.api.job_access import JobAccess
from memlaw_service.api.preferences import PREFER_PARAMETER, Preferences
from memlaw_service.jobs import results
from memlaw_service.jobs.record import JobRecord
from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.operations.registry import to_json

_JSON_LINES = "application/x-ndjson"


def job_router(jobs: JobAccess) -> APIRouter:
    router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=PROBLEM_RESPONSES)

    owned = Depends(jobs.own)

    @router.get("", operation_id="jobs", summary="Your jobs, newest first.", response_model_exclude_none=True)
    async def listing(
        request: Request,
        cursor: Annotated[str | None, Query(pattern=r"^[0-9]{17}-[0-9a-f]{24}$")] = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> JobPage:
        owner = request.state.owner
        found = await jobs.run(owner, jobs.manager.owned, owner, cursor, limit + 1)
        following = found[limit - 1].position if len(found) > limit else None
        return JobPage(jobs=[job.public() for job in found[:limit]], next_cursor=following)

    @router.get(
        "/{job_id}",
        operation_id="job",
        summary="A job's status and progress.",
        response_model_exclude_none=True,
        openapi_extra={"parameters": [PREFER_PARAMETER]},
    )
    async def status(request: Request, job: Annotated[JobRecord, owned]) -> Job:
        return (await jobs.wait(job, Preferences.of(request).wait)).public()

    @router.get(
        "/{job_id}/result",
        operation_id="job_result",
        summary="The reply of a job that has ended, with its rows paged.",
        response_model=dict[str, Any],
        responses={200: {"content": {_JSON_LINES: {}}}},
    )
    async def result(
        request: Request,
        job: Annotated[JobRecord, owned],
        cursor: Annotated[str, Query(pattern=r"^[0-9]{1,9}$")] = "0",
        limit: Annotated[int, Query(ge=1, le=MOST_PAGE_ROWS)] = PAGE_ROWS,
    ) -> Response:
        """With `Accept: application/x-ndjson`, a batch streams all its rows from the cursor on, one a line."""
        if job.operation != BATCHES or _JSON_LINES not in request.headers.get("accept", ""):
            return Response(await jobs.page(job, int(cursor), limit), media_type=JSON)

        async def read(start: int) -> tuple[list[bytes], int | None]:
            return await jobs.run(job.owner, results.rows_from, jobs.store, job, start, PAGE_ROWS)

        async def stream(rows: list[bytes], following: int | None) -> AsyncIterator[bytes]:
            while True:
                yield b"".join(row + b"\n" for row in rows)
                if following is None:
                    return
                try:
                    rows, following = await read(following)
                except (ProblemError, StoreUnavailable) as error:
                    # A proxy may hide that the connection is then broken off.
                    yield b'{"error":%s}\n' % to_json(error.problem)
                    raise

        return StreamingResponse(stream(*await read(int(cursor))), media_type=_JSON_LINES)

    @router.get(
        "/{job_id}/runs/{index}",
        operation_id="sweep_run",
        summary="One run of a sweep that has ended, with its trained parameters.",
        response_model=RunDetail,
    )
    async def run(job: Annotated[JobRecord, owned], index: Annotated[int, Path(ge=0, lt=MOST_RUNS)]) -> Response:
        return Response(await jobs.summarise(deferred.run_detail, job, index), media_type=JSON)

    @router.get(
        "/{job_id}/events",
        operation_id="job_events",
        summary="The job after each change, as server-sent events, until it ends.",
        response_class=EventSourceResponse,
    )
    async def events(job: Annotated[JobRecord, owned]) -> AsyncIterable[ServerSentEvent]:
        previous = None
        # A client reconnects when the stream stops early, and then gets the reason.
        with suppress(StoreUnavailable, ProblemError):
            async for current in jobs.watch(job, math.inf):
                if (data := to_json(current.public()).decode()) != previous:
                    yield ServerSentEvent(raw_data=(previous := data))

    @router.post(
        "/{job_id}/cancel",
        operation_id="cancel_job",
        summary="Stop a job and keep the rows that it has.",
        response_model_exclude_none=True,
    )
    async def cancel(job: Annotated[JobRecord, owned]) -> Job:
        return (await jobs.run(job.owner, jobs.manager.cancel, job.owner, job.id)).public()

    @router.delete("/{job_id}", operation_id="delete_job", summary="Stop a job and remove it.", status_code=204)
    async def delete(job: Annotated[JobRecord, owned]) -> None:
        await jobs.run(job.owner, jobs.manager.delete, job.owner, job.id)

    return router
