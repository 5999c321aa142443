"""Exchanges with the service, written once for the blocking and the async client.

A flow is a generator. It yields each request that it needs, and is sent the response.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx

from memlaw_client.contract.operations import Operation, R
from memlaw_client.wire import encode

T = TypeVar("T")


@dataclass(frozen=True)
class Exchange:
    method: str
    path: str
    content: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    def build(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        return http.build_request(self.method, self.path, content=self.content, headers=self.headers)


Flow = Generator[Exchange, httpx.Response, T]


def call(operation: Operation[Any, R], **fields: Any) -> Flow[R]:
    response = yield Exchange("POST", operation.path, encode(fields), {"Content-Type": "application/json"})
    return operation.reply.model_validate_json(response.content)
