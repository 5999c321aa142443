"""Exchanges with the service, written once for the blocking and the async client.

A flow is a generator. It yields each exchange that it needs, and is sent the response or thrown the error.
"""

import uuid
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from memlaw_client.contract.jobs import Job
from memlaw_client.errors import MemlawError
from memlaw_client.responses import header_text, unexpected_response
from memlaw_client.wire import encode

T = TypeVar("T")

_BRIEF_SECONDS = 2


def job_path(job: Job | str, suffix: str = "") -> str:
    # Dots are escaped too, so that an id cannot step out of the path.
    identifier = quote(job if isinstance(job, str) else job.id, safe="", errors="replace").replace(".", "%2E")
    return f"/v1/jobs/{identifier or '-'}{suffix}"


@dataclass(frozen=True)
class Exchange:
    """A `patient` exchange is retried for minutes, long enough for the service to restart.

    A `brief` one gets a single short try, so that it does not hold up Ctrl-C.
    """

    method: str
    path: str
    content: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, Any] = field(default_factory=dict)
    patient: bool = False
    brief: bool = False

    @classmethod
    def post(cls, name: str, fields: Mapping[str, Any], *, key: str | None = None, as_job: bool = False) -> "Exchange":
        """The idempotency key makes a retry find the first try's job instead of starting another."""
        key = header_text("idempotency key", key or "") or uuid.uuid4().hex
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        return cls(
            "POST", f"/v1/{name}", encode(name, fields), headers | ({"Prefer": "respond-async"} if as_job else {})
        )

    def build(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        query = {name: value for name, value in self.query.items() if value is not None}
        timeout = _BRIEF_SECONDS if self.brief else http.timeout
        return http.build_request(
            self.method, self.path, content=self.content, headers=self.headers, params=query, timeout=timeout
        )


Flow = Generator[Exchange, httpx.Response, T]


class Stepper(Generic[T]):
    """Feeds a flow the `outcome` of each exchange, until it has a `result`.

    If the service answers with a job that was not asked for, the caller never learns its id, so nobody else could
    stop it or free its storage. `cleanup` then deletes it, and is to be sent however the flow ends.
    """

    result: T

    def __init__(self, flow: Flow[T]) -> None:
        self._flow = flow
        self.outcome: httpx.Response | MemlawError | None = None
        self.cleanup: Exchange | None = None

    def advance(self) -> Exchange | None:
        try:
            if isinstance(self.outcome, MemlawError):
                return self._flow.throw(self.outcome)
            return next(self._flow) if self.outcome is None else self._send(self.outcome)
        except StopIteration as finished:
            self.result = finished.value
            return None

    def _send(self, response: httpx.Response) -> Exchange:
        try:
            if response.status_code == 202 and "Prefer" not in response.request.headers:
                self.cleanup = Exchange("DELETE", job_path(Job.model_validate_json(response.content)), brief=True)
            return self._flow.send(response)
        except ValidationError as error:
            raise unexpected_response(response) from error

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except MemlawError as error:
            self.outcome = error
