"""Request bodies, unparsed and of a bounded size."""

from fastapi import Request

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import ProblemError

JSON = "application/json"
LARGEST_BODY = 64 * 2**20

_NOT_JSON = Problem.of(
    415, "unsupported_media_type", "The body is not marked as JSON.", f"Send the header 'Content-Type: {JSON}'."
)
_TOO_LARGE = Problem.of(
    413, "body_too_large", f"The body is above {LARGEST_BODY // 2**20} MiB.", "Split it into several requests."
)


async def json_body(request: Request) -> bytes:
    """FastAPI's own size limit answers in plain text, not with a problem document."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
        raise ProblemError(_NOT_JSON)
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        if (size := size + len(chunk)) > LARGEST_BODY:
            raise ProblemError(_TOO_LARGE)
    return b"".join(chunks)
