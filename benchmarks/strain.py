"""64 clients mixing cheap calls, heavy calls and jobs for three minutes, beside 64 that make cheap calls alone."""

import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal

import httpx
import numpy as np
import psutil

from benchmarks.cases import cases
from benchmarks.http import gap_bodies
from benchmarks.load import latencies
from tests.processes import Stack

_SECONDS = 180
_HEAVY = ["plan", "state/bounds", "estimate", "forecast", "information/kl", "multivariate/size", "plots/plan"]


def run(seed: int) -> None:
    usual = {name: each[1] for name, each in cases(seed).items() if name in _HEAVY}
    for mode in ("embedded", "celery"):
        with tempfile.TemporaryDirectory() as folder, Stack(mode, Path(folder)) as stack:
            print(f"  {mode}")
            _strain(stack, seed, usual)


def _cheap(port: int, seed: int, connections: int, seconds: float) -> str:
    """In a process of its own, so that the other clients do not delay its clock. Any status but 200 stops it."""
    times = 1e3 * np.array(
        latencies(port, "/v1/context/gap", gap_bodies(seed, 20_000), connections=connections, seconds=seconds)
    )
    return f"{len(times):,} calls, median {np.median(times):.1f} ms, 99th percentile {np.quantile(times, 0.99):.1f}"


def _strain(stack: Stack, seed: int, heavy: dict[str, Any]) -> None:
    port, processes = (
        stack.service.port,
        [psutil.Process(each.process.pid) for each in (stack.service, stack.worker) if each],
    )
    for connections in (64, 40):
        print(f"    {connections} cheap clients alone: {_cheap(port, seed, connections, 15)}")
    deadline = time.monotonic() + _SECONDS
    with ProcessPoolExecutor(1, get_context("spawn")) as apart, ThreadPoolExecutor(24) as threads:
        cheap = apart.submit(_cheap, port, seed, 40, _SECONDS)
        clients = [
            threads.submit(_client, stack.url, kind, index, heavy, deadline)
            for index in range(12)
            for kind in ("heavy", "job")
        ]
        memory = []
        for _ in range(6):
            time.sleep(_SECONDS / 6)
            family = [each for parent in processes for each in (parent, *parent.children(recursive=True))]
            memory.append(
                f"{processes[0].memory_info().rss >> 20}/{sum(each.memory_info().rss for each in family) >> 20}"
            )
        print(f"    40 cheap clients beside 12 heavy ones and 12 with jobs: {cheap.result()}")
        print(f"    the others: {dict(sorted(sum((each.result() for each in clients), Counter()).items()))}")
    print(f"    MB of the API/of all processes, every {_SECONDS // 6} s: {', '.join(memory)}")


def _client(
    url: str, kind: Literal["heavy", "job"], index: int, heavy: dict[str, Any], deadline: float
) -> Counter[str]:
    """A job counts as whole only if its result has every row."""
    seen: Counter[str] = Counter()
    lines = [{"operation": "plan", "body": {"law": each["law"], "tolerance": 1e-5}} for each in gap_bodies(index, 20)]
    with httpx.Client(base_url=url, timeout=300) as http:
        while time.monotonic() < deadline:
            name = "batches" if kind == "job" else _HEAVY[(index := index + 1) % len(_HEAVY)]
            response = http.post(f"/v1/{name}", json={"requests": lines} if kind == "job" else heavy[name])
            seen[f"{kind} {response.status_code}"] += 1
            if place := response.headers.get("Location"):
                while (status := http.get(place, headers={"Prefer": "wait=30"}).json()["status"]) in (
                    "queued",
                    "running",
                ):
                    pass
                rows = http.get(f"{place}/result").json().get("rows", [])
                is_whole = status == "succeeded" and (
                    kind == "heavy" or sum("response" in row for row in rows) == len(lines)
                )
                seen["jobs whole" if is_whole else "jobs lost"] += 1
                http.delete(place).raise_for_status()
    return seen
