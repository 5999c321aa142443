"""Request bodies, unparsed. They are bounded in size, each and together, and in the time that they take to arrive."""

import asyncio
import zlib
from collections import Counter
from collections.abc import Iterator

from fastapi import Request
from starlette.requests import ClientDisconnect

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import ProblemError, Unavailable

JSON = "application/json"
LARGEST_BODY = 64 * 2**20
MOST_HELD = 8 * LARGEST_BODY
# An upload is ended once it has fallen so many seconds behind this rate.
PATIENCE_SECONDS = 15.0
SLOWEST_BYTES_A_SECOND = 2**14

# A body up to this size takes no more memory than its connection does, and is not counted.
_SMALL_BODY = 2**18
_INFLATED_AT_ONCE = 2**18
_GZIP_START = b"\x1f\x8b"
_GZIP_FORMAT = 16 + zlib.MAX_WBITS

_NOT_JSON = Problem.of(
    415, "unsupported_media_type", "The body is not marked as JSON.", f"Send the header 'Content-Type: {JSON}'."
)
_OTHER_ENCODING = Problem.of(
    415, "unsupported_encoding", "The body's Content-Encoding is not gzip.", "Send it uncompressed, or with gzip."
)
_UNMARKED_GZIP = Problem.of(
    415, "unsupported_encoding", "The body is gzipped, but not marked so.", "Send the header 'Content-Encoding: gzip'."
)
_BAD_GZIP = Problem.of(
    400, "bad_request", "The body is not whole, valid gzip.", "Compress it again, or leave out Content-Encoding."
)
_TOO_LARGE = Problem.of(
    413, "body_too_large", f"The body is above {LARGEST_BODY // 2**20} MiB.", "Split it into several requests."
)
_TOO_SLOW = Problem.of(
    408, "upload_timeout", "The body stopped arriving, or came too slowly.", "Send it again, gzipped if it is large."
)
_BUSY = Problem.of(503, "busy", "Too many large requests are waiting.", "Try again shortly.")


class Room:
    """The bytes of large bodies that each owner holds. If it is `shared`, none may hold more than is left free."""

    def __init__(self, *, shared: bool) -> None:
        self._shared, self._held = shared, Counter[str]()

    def take(self, owner: str, size: int) -> None:
        kept_free = self._held[owner] + size if self._shared else 0
        if self._held.total() + size + kept_free > MOST_HELD:
            raise Unavailable(_BUSY, 2)
        self._held[owner] += size

    def give_back(self, owner: str, size: int) -> None:
        self._held[owner] -= size


class Upload:
    """It holds room for the body until its context ends. FastAPI's own size limit answers in plain text."""

    def __init__(self, request: Request, room: Room) -> None:
        self._request, self._room = request, room
        self._parts: list[bytes] = []
        self._size = self._taken = 0

    async def read(self) -> bytes:
        headers = self._request.headers
        if headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
            raise ProblemError(_NOT_JSON)
        encoding = ",".join(headers.getlist("content-encoding")).lower()
        if encoding not in ("", "identity", "gzip", "x-gzip"):
            raise ProblemError(_OTHER_ENCODING)
        await self._receive(_Inflater() if "gzip" in encoding else None)
        body = b"".join(self._parts)
        self._parts.clear()
        if body.startswith(_GZIP_START):
            raise ProblemError(_UNMARKED_GZIP)
        return body

    async def _receive(self, inflater: "_Inflater | None") -> None:
        clock, patience, received, has_more = asyncio.get_running_loop().time, PATIENCE_SECONDS, 0, True
        while has_more:
            deadline = clock() + patience
            try:
                async with asyncio.timeout_at(deadline):
                    message = await self._request.receive()
            except TimeoutError:
                raise ProblemError(_TOO_SLOW) from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk, has_more = message.get("body", b""), message.get("more_body", False)
            patience = min(deadline - clock() + len(chunk) / SLOWEST_BYTES_A_SECOND, PATIENCE_SECONDS)
            if (received := received + len(chunk)) > LARGEST_BODY:
                raise ProblemError(_TOO_LARGE)
            if not inflater:
                self._keep(chunk)
                continue
            # A chunk can grow a thousandfold, so other requests get their turns in between.
            for part in inflater.parts(chunk, is_last=not has_more):
                self._keep(part)
                await asyncio.sleep(0)

    def _keep(self, part: bytes) -> None:
        self._size += len(part)
        if self._size > LARGEST_BODY:
            raise ProblemError(_TOO_LARGE)
        if self._size > _SMALL_BODY:
            self._room.take(self._request.state.owner, self._size - self._taken)
            self._taken = self._size
        if part:
            self._parts.append(part)

    def __enter__(self) -> "Upload":
        return self

    def __exit__(self, *_: object) -> None:
        # A refusal's traceback can keep this object alive.
        self._parts.clear()
        if self._taken:
            self._room.give_back(self._request.state.owner, self._taken)


class _Inflater:
    """A gzip stream is one member or several in a row."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(_GZIP_FORMAT)

    def parts(self, chunk: bytes, *, is_last: bool) -> Iterator[bytes]:
        while chunk:
            if self._member.eof:
                self._member = zlib.decompressobj(_GZIP_FORMAT)
            try:
                yield self._member.decompress(chunk, _INFLATED_AT_ONCE)
            except zlib.error:
                raise ProblemError(_BAD_GZIP) from None
            chunk = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
        if is_last and not self._member.eof:
            raise ProblemError(_BAD_GZIP)
