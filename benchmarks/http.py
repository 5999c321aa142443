"""context/gap against an empty FastAPI route, and its latency beside slow calls."""

import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.load import latencies
from tests.processes import HttpProcess, Service

_SECONDS = 2.0


def gap_bodies(seed: int, count: int) -> list[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    pairs = zip(rng.uniform(-0.49, 0.49, count).tolist(), (10 ** rng.uniform(0, 12, count)).tolist(), strict=True)
    return [{"law": {"kind": "fractional", "d": d}, "context": int(context)} for d, context in pairs]


def run(seed: int) -> None:
    bodies = gap_bodies(seed, 50_000)
    uvicorn = [sys.executable, "-m", "uvicorn", "benchmarks.empty_app:app", "--no-access-log"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder)) as service,
        HttpProcess(uvicorn, Path(folder, "empty.log")) as empty,
    ):

        def rate(port: int, path: str) -> float:
            return len(latencies(port, path, bodies, connections=16, seconds=_SECONDS)) / _SECONDS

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
