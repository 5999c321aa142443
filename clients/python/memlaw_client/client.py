"""The blocking and the async client."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, closing, contextmanager, suppress
from typing import Any

import httpx
import stamina

from memlaw_client.binding import Awaiting, Blocking
from memlaw_client.contract.operations import Operations
from memlaw_client.errors import ConnectionFailed, MemlawError, Unavailable
from memlaw_client.flows import Exchange, Flow, Stepper, T
from memlaw_client.job_methods import JobMethods
from memlaw_client.plot_methods import PlotMethods
from memlaw_client.proxies import transport_to
from memlaw_client.responses import header_text, raise_for_problem
from memlaw_client.sweep_methods import SweepMethods

DEFAULT_URL = "http://127.0.0.1:8000"

_PATIENCE_SECONDS = 300

# Without a handler, Python would print each retry on the caller's terminal.
logging.getLogger("stamina").addHandler(logging.NullHandler())


class _Connection(Operations, JobMethods, PlotMethods, SweepMethods):
    def __init__(
        self, url: str | None = None, *, api_key: str | None = None, timeout: float = 120, retries: int = 4
    ) -> None:
        """Connect to `url`, or else to MEMLAW_URL or the local default. The key defaults to MEMLAW_API_KEY.

        `timeout` is in seconds, for each HTTP exchange. Failed connections and the statuses 429, 502,
        503 and 504 are tried again up to `retries` times, with growing pauses. A service on this machine is
        never called through the environment's proxy.
        """
        self.url = _checked_url(url or os.environ.get("MEMLAW_URL") or DEFAULT_URL)
        key = header_text("API key", api_key or os.environ.get("MEMLAW_API_KEY", ""))
        self._retries = retries
        self._open(base_url=self.url, timeout=timeout, headers={"Authorization": f"Bearer {key}"} if key else {})

    def _open(self, **options: Any) -> None:
        raise NotImplementedError

    def _attempts(self, exchange: Exchange) -> Any:
        if exchange.patient and self._retries:
            return stamina.retry_context(_pause_after, None, timeout=_PATIENCE_SECONDS, wait_max=2)
        tries = 1 if exchange.brief else self._retries + 1
        return stamina.retry_context(_pause_after, tries, timeout=None, wait_initial=0.2, wait_jitter=0.2)

    @contextmanager
    def _reporting_failures(self) -> Iterator[None]:
        try:
            yield
        except (httpx.RequestError, httpx.InvalidURL) as error:
            reason = str(error) or type(error).__name__
            raise ConnectionFailed(f"No answer from {self.url}: {reason}. Is `memlaw serve` running there?") from error


def _checked_url(url: str) -> str:
    try:
        parsed = httpx.URL(url := url.strip())
        # httpx leaves the host's labels and the port's range to the socket, which raises errors of its own.
        parsed.host.encode("idna")
        if not 0 <= (parsed.port or 0) <= 65535:
            raise ValueError("the port is out of range")
    except (httpx.InvalidURL, ValueError) as error:
        raise MemlawError(f"{url!r} is not a URL: {error}. Give one such as {DEFAULT_URL}") from None
    return url


def _pause_after(error: BaseException) -> bool | float:
    if isinstance(error, Unavailable):
        return error.retry_after or True
    return isinstance(error, httpx.NetworkError | httpx.ConnectTimeout | httpx.RemoteProtocolError)


class Client(_Connection, Blocking, AbstractContextManager["Client"]):
    """Calls a memlaw service and waits for each answer."""

    def _open(self, **options: Any) -> None:
        self._http = httpx.Client(transport=transport_to(self.url, httpx.HTTPTransport), **options)

    def run(self, flow: Flow[T]) -> T:
        stepper = Stepper(flow)
        with closing(flow):
            try:
                while exchange := stepper.advance():
                    with stepper.catching():
                        stepper.outcome = self._send(exchange)
            finally:
                if stepper.cleanup:
                    with suppress(MemlawError):
                        self._send(stepper.cleanup)
        return stepper.result

    def _send(self, exchange: Exchange) -> httpx.Response:
        with self._reporting_failures():
            for attempt in self._attempts(exchange):
                with attempt:
                    response = self._http.send(exchange.build(self._http))
                    raise_for_problem(response)
        return response

    def close(self) -> None:
        self._http.close()

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Connection, Awaiting, AbstractAsyncContextManager["AsyncClient"]):
    """`Client`, with methods to await."""

    def _open(self, **options: Any) -> None:
        self._http = httpx.AsyncClient(transport=transport_to(self.url, httpx.AsyncHTTPTransport), **options)

    async def run(self, flow: Flow[T]) -> T:
        stepper = Stepper(flow)
        with closing(flow):
            try:
                while exchange := stepper.advance():
                    with stepper.catching():
                        stepper.outcome = await self._send(exchange)
            finally:
                if stepper.cleanup:
                    with suppress(MemlawError):
                        await self._send(stepper.cleanup)
        return stepper.result

    async def _send(self, exchange: Exchange) -> httpx.Response:
        with self._reporting_failures():
            async for attempt in self._attempts(exchange):
                with attempt:
                    response = await self._http.send(exchange.build(self._http))
                    raise_for_problem(response)
        return response

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
