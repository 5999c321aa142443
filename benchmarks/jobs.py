"""Batches against single calls, two workers against one, and the API's memory while a result is read."""

import json
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.http import gap_bodies
from benchmarks.load import latencies
from benchmarks.timing import timed
from memlaw_client import Client
from tests.processes import Service, Stack, Worker, wait_until

_LINES = 100_000
_SINGLE_CALLS = 5_000


def run(seed: int) -> None:
    bodies = gap_bodies(seed, _LINES)
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        print("  embedded")
        _batch(service, bodies)
        _memory(service, bodies)
    with tempfile.TemporaryDirectory() as folder, Stack("celery", Path(folder)) as stack:
        plans = [{"operation": "plan", "body": {"law": body["law"], "tolerance": 1e-9}} for body in bodies[:3000]]
        client = Client(stack.url)
        client.batch(plans[:20])
        one, _ = timed(lambda: client.wait(client.submit_batch(plans)))
        with Worker(Path(folder, "second.log"), **stack.settings) as second:
            wait_until(lambda: client.batch(plans[:200]) and "unit_claimed" in second.log.read_text())
            two, _ = timed(lambda: client.wait(client.submit_batch(plans)))
            print(f"  celery\n    3,000 plans: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} times as fast")
            _batch(stack.service, bodies)
            _memory(stack.service, bodies)


def _lines(bodies: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"custom_id": str(n), "operation": "context/gap", "body": body} for n, body in enumerate(bodies)]


def _batch(service: Service, bodies: list[dict[str, Any]]) -> None:
    """From the first byte sent to the last row parsed. Single calls are timed on a sample, and scaled."""
    client, lines = Client(service.url), _lines(bodies)
    batch, result = timed(lambda: client.result(client.wait(client.submit_batch(lines))), 3)
    assert len(result["rows"]) == _LINES
    with httpx.Client(base_url=service.url) as web:
        sample, _ = timed(lambda: [web.post("/v1/context/gap", json=body).json() for body in bodies[:_SINGLE_CALLS]])
    bare = latencies(service.port, "/v1/context/gap", bodies, connections=1, seconds=2)
    print(f"    {_LINES:,} gaps as a batch: {batch:.2f} s")
    for name, each in [("httpx", sample / _SINGLE_CALLS), ("a bare socket", sum(bare) / len(bare))]:
        print(f"      one by one with {name}: {each * _LINES:.1f} s, {each * _LINES / batch:.1f} times as long")


def _memory(service: Service, bodies: list[dict[str, Any]]) -> None:
    client = Client(service.url)
    job = client.wait(client.submit_batch(_lines([body | {"context": list(range(1, 300))} for body in bodies[:8000]])))
    url = f"{service.url}/v1/jobs/{job.id}/result"

    def paged() -> int:
        size, cursor = 0, "0"
        while cursor:
            page = httpx.get(url, params={"cursor": cursor, "limit": 10_000}).content
            size, cursor = size + len(page), json.loads(page).get("next_cursor")
        return size

    def streamed() -> int:
        with httpx.stream("GET", url, headers={"Accept": "application/x-ndjson"}) as response:
            return sum(map(len, response.iter_bytes()))

    for read in (paged, streamed, paged, streamed):
        before, peak, size = _peak_memory(psutil.Process(service.process.pid), read)
        print(f"    {size / 1e6:.0f} MB {read.__name__}: the API goes from {before / 1e6:.0f} to {peak / 1e6:.0f} MB")


def _peak_memory(process: psutil.Process, call: Callable[[], int]) -> tuple[int, int, int]:
    samples, done = [process.memory_info().rss], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            samples.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        result = call()
    finally:
        done.set()
    return samples[0], max(samples), result
