"""The start and the idle memory, context/gap against an empty FastAPI route, and latencies beside other callers."""

import json
import socket
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.load import latencies
from benchmarks.timing import timed
from tests.jobs.requests import LAW, SLOW, slow_body
from tests.processes import HttpProcess, Redis, Service

_SECONDS = 2.0


def gap_bodies(seed: int, count: int) -> list[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    pairs = zip(rng.uniform(-0.49, 0.49, count).tolist(), (10 ** rng.uniform(0, 12, count)).tolist(), strict=True)
    return [{"law": {"kind": "fractional", "d": d}, "context": int(context)} for d, context in pairs]


def run(seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Redis(Path(folder)) as store:
        _start(Path(folder), "embedded")
        _start(Path(folder), "with Redis", redis_url=store.url)
        _flood(Path(folder))
    _speed(seed)


def _start(folder: Path, label: str, **settings: str) -> None:
    began = time.perf_counter()
    with Service(folder, **settings) as service, httpx.Client(base_url=service.url, timeout=60) as http:
        seconds, api = time.perf_counter() - began, psutil.Process(service.process.pid)
        time.sleep(3)
        sizes = [each.memory_info().rss // 10**6 for each in (api, *api.children(recursive=True))]
        print(f"  {label}: answers after {seconds:.2f} s, and idles in {' + '.join(map(str, sizes))} = {sum(sizes)} MB")
        for name, fields in [("plan", {"tolerance": 1e-6}), ("context/gap", {"context": 5})]:
            began = time.perf_counter()
            http.post(f"/v1/{name}", json={"law": LAW} | fields).raise_for_status()
            print(f"    the first {name}: {time.perf_counter() - began:.2f} s")


def _flood(folder: Path) -> None:
    """One owner has 40 slow calls waiting, 40 that were hung up, and nine stalled uploads of 60 MiB."""
    slow, head = json.dumps(slow_body(8)).encode(), "POST /v1/{} HTTP/1.1\r\nHost: here\r\nContent-Length: {}\r\n"
    head += "Content-Type: application/json\r\nAuthorization: Bearer a\r\n\r\n"
    with (
        Service(folder, api_keys="ann:a,bob:b") as service,
        httpx.Client(base_url=service.url, timeout=60, headers={"Authorization": "Bearer b"}) as http,
        ExitStack() as connections,
    ):

        def send(body: bytes, length: int) -> socket.socket:
            connection = connections.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            connection.sendall(head.format(SLOW, length).encode() + body)
            return connection

        def report(label: str) -> None:
            def call(body: bytes) -> None:
                response = http.post(f"/v1/{SLOW}", content=body, headers={"Content-Type": "application/json"})
                assert response.status_code == 200, response.text

            quick = json.dumps(slow_body(1)).encode()
            bodies = {"quick": quick, "slow": slow, "4 MiB": quick.ljust(2**22)}
            medians = (f"{name} {timed(lambda body=body: call(body), 5)[0]:.2f} s" for name, body in bodies.items())
            print(f"  another owner's calls {label}: {', '.join(medians)}")

        report("alone")
        for _ in range(9):
            send(b" " * 60 * 2**20, 64 * 2**20)
        for connection in [send(slow, len(slow)) for _ in range(80)][:40]:
            connection.close()
        report("during a flood")


def _speed(seed: int) -> None:
    bodies = gap_bodies(seed, 50_000)
    uvicorn = [sys.executable, "-m", "uvicorn", "benchmarks.empty_app:app", "--no-access-log"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder)) as service,
        HttpProcess(uvicorn, Path(folder, "empty.log")) as empty,
    ):

        def rate(port: int, path: str) -> float:
            return len(latencies(port, path, bodies, connections=16, seconds=_SECONDS)) / _SECONDS

        rate(service.port, "/v1/context/gap")
        rounds = [(rate(service.port, "/v1/context/gap"), rate(empty.port, "/empty")) for _ in range(7)]
        ours, most = map(statistics.median, zip(*rounds, strict=True))
        print(f"  context/gap {ours:,.0f} a second, empty route {most:,.0f}: {ours / most:.0%}")

        def report(label: str) -> None:
            times = np.array(latencies(service.port, "/v1/context/gap", bodies, connections=1, seconds=_SECONDS)) * 1e3
            median, rare, worst = np.quantile(times, [0.5, 0.99, 1])
            print(f"  {label}: median {median:.2f} ms, 99th percentile {rare:.2f}, worst {worst:.1f}")

        report("latency alone")
        slow = [{"law": {"kind": "fractional", "d": 0.3}, "modes": list(range(40, 65))}]
        with ThreadPoolExecutor() as pool:
            pool.submit(latencies, service.port, "/v1/state/bounds", slow, connections=4, seconds=_SECONDS + 0.5)
            report("beside four slow callers")
