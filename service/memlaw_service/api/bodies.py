"""Request bodies, unparsed and of a bounded size, each and together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import ProblemError, Unavailable

JSON = "application/json"
LARGEST_BODY = 64 * 2**20
MOST_HELD = 8 * LARGEST_BODY

# A body up to this size is taken however many others wait.
_SMALL_BODY = 2**18

_NOT_JSON = Problem.of(
    415, "unsupported_media_type", "The body is not marked as JSON.", f"Send the header 'Content-Type: {JSON}'."
)
_TOO_LARGE = Problem.of(
    413, "body_too_large", f"The body is above {LARGEST_BODY // 2**20} MiB.", "Split it into several requests."
)
_BUSY = Problem.of(503, "busy", "Too many large requests are waiting.", "Try again shortly.")


class Bodies:
    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[bytes]:
        """FastAPI's own size limit answers in plain text, not with a problem document."""
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
            raise ProblemError(_NOT_JSON)
        chunks, size = [], 0
        try:
            async for chunk in request.stream():
                chunks.append(chunk)
                size, self._held = size + len(chunk), self._held + len(chunk)
                if size > LARGEST_BODY:
                    raise ProblemError(_TOO_LARGE)
                if size > _SMALL_BODY and self._held > MOST_HELD:
                    raise Unavailable(_BUSY, 2)
            body = b"".join(chunks)
            chunks.clear()
            yield body
        finally:
            self._held -= size
