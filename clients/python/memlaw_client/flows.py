"""Exchanges with the service, written once for the blocking and the async client.

A flow is a generator. It yields each exchange that it needs, and is sent the response or thrown the error.
"""

import uuid
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

import httpx

from memlaw_client.errors import MemlawError
from memlaw_client.wire import encode

T = TypeVar("T")


@dataclass(frozen=True)
class Exchange:
    """A `patient` exchange is retried for minutes, long enough for the service to restart."""

    method: str
    path: str
    content: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, Any] = field(default_factory=dict)
    patient: bool = False

    @classmethod
    def post(cls, name: str, fields: Mapping[str, Any], *, key: str | None = None, as_job: bool = False) -> "Exchange":
        """The idempotency key makes a retry find the first try's job instead of starting another."""
        headers = {"Content-Type": "application/json", "Idempotency-Key": key or uuid.uuid4().hex}
        return cls("POST", f"/v1/{name}", encode(fields), headers | ({"Prefer": "respond-async"} if as_job else {}))

    def build(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        query = {name: value for name, value in self.query.items() if value is not None}
        return http.build_request(self.method, self.path, content=self.content, headers=self.headers, params=query)


Flow = Generator[Exchange, httpx.Response, T]


class Stepper(Generic[T]):
    """Feeds a flow the `outcome` of each exchange, until it has a `result`."""

    result: T

    def __init__(self, flow: Flow[T]) -> None:
        self._flow = flow
        self.outcome: httpx.Response | MemlawError | None = None

    def advance(self) -> Exchange | None:
        try:
            if isinstance(self.outcome, MemlawError):
                return self._flow.throw(self.outcome)
            return next(self._flow) if self.outcome is None else self._flow.send(self.outcome)
        except StopIteration as finished:
            self.result = finished.value
            return None

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except MemlawError as error:
            self.outcome = error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._flow.close()
