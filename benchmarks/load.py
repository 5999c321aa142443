"""A load generator light enough that the server is what is measured."""

import asyncio
import itertools
import json
import time
from collections.abc import Iterator, Sequence
from typing import Any


def latencies(port: int, path: str, bodies: Sequence[Any], *, connections: int, seconds: float) -> list[float]:
    """The time that each request took, sending the bodies in turn to a port on this machine."""
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: "
    requests = itertools.cycle([f"{head}{len(text)}\r\n\r\n{text}".encode() for text in map(json.dumps, bodies)])

    async def everyone() -> list[list[float]]:
        return await asyncio.gather(*(_connection(port, requests, seconds) for _ in range(connections)))

    return list(itertools.chain.from_iterable(asyncio.run(everyone())))


async def _connection(port: int, requests: Iterator[bytes], seconds: float) -> list[float]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    times, deadline = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline:
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(head)
        await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        times.append(time.perf_counter() - start)
    writer.close()
    return times
