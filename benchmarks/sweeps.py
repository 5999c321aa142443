"""Sweeps through a cold service, beside plain PyTorch on the same steps and data. It takes about 25 minutes."""

import os
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import httpx
import numpy as np
import psutil

import memlaw
from benchmarks.timing import timed
from memlaw_client import Client
from memlaw_client.contract.sweeps import SweepRequest, SweepRow
from memlaw_service.sweeps.planning import plan
from memlaw_service.sweeps.summary import slope_of
from tests.processes import Stack, run_memlaw
from tests.twins.plain_torch import Run

# Model, target, width and contraction, with the paper's unexplained fraction and slope (G.6 to G.9).
_PAPER = {
    ("ssm", "algebraic", 128, 0.8): (1.1e-2, -2.26),
    ("ssm", "matched", 128, 0.8): (6.8e-6, None),
    ("ssm", "slower", 128, 0.8): (4.5e-2, None),
    ("ssm", "algebraic", 16, 0.5): (6.2e-2, None),
    ("ssm", "algebraic", 16, 0.995): (7.5e-6, None),
    ("gated", "algebraic", 128, 0.8): (1.4e-2, -2.56),
    ("gated", "matched", 128, 0.8): (2.0e-3, None),
    ("gated", "algebraic", 16, 0.5): (6.8e-2, None),
    ("gated", "algebraic", 16, 0.95): (2.0e-3, None),
    ("gated", "algebraic", 16, 0.995): (2.0e-3, None),
    ("attention", "algebraic", 32, None): (5.6e-4, -1.110),
}
_SAMPLED_STEPS = 10


@dataclass
class Usage:
    """Of all the processes of a service, from its launch."""

    cpu_seconds: float
    worker_bytes: int


def run(seed: int) -> None:
    _paper()
    draw = random.Random(seed)
    law = {"kind": "fractional", "d": round(draw.uniform(0.1, 0.45), 2)}
    widths = [draw.randint(3, 12), draw.randint(20, 40), draw.randint(70, 100)]
    long = {"context": 1024, "targets": [law], "seeds": [0, 1]}
    _other(long | {"widths": widths, "contractions": [0.9, 0.995]})
    _other(long | {"models": ["attention"], "batch": 16, "steps": 300, "validation": 500, "diagnostic": 1000})
    with _cold_service() as stack, Client(stack.url) as client:
        _interfaces(stack, client)
        _processes_and_series(stack, client, draw)
        _starts(client)
        largest: dict[str, Any] = {"context": 4096, "train": 40_000, "widths": [256, 1024], "steps": 20}
        client.sweep(**largest, models=["ssm", "gated", "complex"], targets=["algebraic", law], seeds=range(4))
        print(f"  the most windows allowed, at context 4,096: worker {_usage(stack).worker_bytes / 1e9:.2f} GB")


@contextmanager
def _cold_service() -> Iterator[Stack]:
    """One worker, and an empty cache of compiled code."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder),
        Stack("embedded", Path(folder)) as stack,
    ):
        yield stack


def _usage(stack: Stack) -> Usage:
    service, (worker,) = psutil.Process(stack.service.process.pid), stack.worker_children()
    peak = Path(f"/proc/{worker.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return Usage(sum(sum(each.cpu_times()[:4]) for each in [service, *service.children()]), 1024 * int(peak))


def _through_service(request: dict[str, Any]) -> tuple[list[SweepRow], Usage]:
    with _cold_service() as stack, Client(stack.url) as client:
        wall, result = timed(lambda: client.sweep(**request))
        usage = _usage(stack)
    print(f"    memlaw: {usage.cpu_seconds:.1f} CPU s, {wall:.1f} s wall, worker {usage.worker_bytes / 1e9:.2f} GB")
    return result.rows, usage


def _paper() -> None:
    print("  the paper preset")
    rows, usage = _through_service({"preset": "paper"})
    seconds: Counter[str] = Counter()
    plain = {}
    for stack in plan(SweepRequest(preset="paper"), 600):
        start = time.process_time()
        for cell, seed in stack.places():
            plain[stack.hash_of(stack.cells[cell], stack.seeds[seed])] = Run(stack, cell, seed).train()[1]
        seconds[stack.model] += time.process_time() - start
    _compare(seconds, usage.cpu_seconds)
    for row in rows:
        if key := next((each for each in _PAPER if each == (row.model, row.target, row.width, row.contraction)), None):
            (value, slope), mean = _PAPER[key], row.unexplained.mean
            theirs = sum(plain[each.hash] for each in row.runs) / len(row.runs)
            print(
                f"    {key}: {mean:.3g} ± {row.unexplained.standard_error:.1g}, {mean / value:.2f} of the paper's; "
                f"plain {theirs:.3g}; floor {row.floor:.3g}; optimum {row.optimum}"
                + (f"; slope {row.slope:.3f} against {slope}" if slope else "")
            )
            if row.model == "gated" and slope:
                print(f"      95% of the paper's sampled slopes for this model would lie in {_sampled_slopes(row)}")


def _sampled_slopes(row: SweepRow) -> list[float]:
    """G.5 estimates each coefficient from 200,000 windows, which adds noise of the variance E[output²]/200,000."""
    exact = np.array(row.first_chaos)
    noise = np.random.default_rng(0).normal(size=(4000, len(exact))) * np.sqrt(exact @ exact / 200_000)
    return np.quantile([slope_of(exact + each) or 0 for each in noise], [0.025, 0.975]).round(2).tolist()


def _other(request: dict[str, Any]) -> None:
    print(f"  {request}")
    _compare(_plain_seconds(request), _through_service(request)[1].cpu_seconds)


def _processes_and_series(stack: Stack, client: Client, draw: random.Random) -> None:
    """In a service that is running already, so that its start is not counted."""
    law = memlaw.Fractional(round(draw.uniform(0.1, 0.45), 2))
    on_process = {"targets": [law.to_dict()]}
    on_series = {"series": memlaw.simulate(law, 21_000, seed=draw.randrange(2**32)).values[0].tolist()}
    widths = sorted(2 * each for each in draw.sample(range(2, 33), 5))
    grid = {"widths": widths, "contractions": [0.9, 0.995], "seeds": [0, 1, 2, 3]}
    print(f"  d = {law.d}, {grid}")
    for name, request in {
        "ssm and gated on the process": on_process,
        "ssm and gated on a series": on_series,
        "complex on the process": on_process | {"models": "complex"},
        "complex on a series": on_series | {"models": "complex"},
        "complex on the process at context 1,024": on_process | {"models": "complex", "context": 1024},
        "ssm on the process": on_process | {"models": "ssm"},
        "ssm on the process at context 1,024": on_process | {"models": "ssm", "context": 1024},
    }.items():
        before = _usage(stack).cpu_seconds
        client.sweep(**grid, **request)
        seconds = _usage(stack).cpu_seconds - before
        print(f"  {name}: {seconds:.1f} CPU s")
        _compare(_plain_seconds(grid | request), seconds)


def _plain_seconds(request: dict[str, Any]) -> Counter[str]:
    """It is timed on a few steps of each configuration, and scaled. Its data and its validation are not counted."""
    seconds: Counter[str] = Counter()
    for stack in plan(SweepRequest.model_validate(request), 600):
        for cell in range(len(stack.cells)):
            plain = Run(stack, cell, 0)
            plain.step()
            start = time.process_time()
            for _ in range(_SAMPLED_STEPS):
                plain.step()
            seconds[stack.model] += (
                (time.process_time() - start) / _SAMPLED_STEPS * stack.protocol.steps * len(stack.seeds)
            )
    return seconds


def _compare(seconds: Counter[str], ours: float) -> None:
    parts = ", ".join(f"{model} {each:.0f}" for model, each in seconds.items())
    print(f"    plain: {seconds.total():.0f} CPU s ({parts}), {seconds.total() / ours:.1f} times as much")


def _interfaces(stack: Stack, client: Client) -> None:
    wait = {"headers": {"Prefer": "wait=60"}, "timeout": 70}
    calls = {
        "the first time": lambda: client.sweep("quick"),
        "SDK": lambda: client.sweep("quick"),
        "HTTP": lambda: httpx.post(f"{stack.url}/v1/sweeps", json={"preset": "quick"}, **wait).json()["rows"],
        "command": lambda: run_memlaw("sweep", "--preset", "quick", url=stack.url).check_returncode(),
    }
    print("  the quick preset: " + ", ".join(f"{name} {timed(call)[0]:.1f} s" for name, call in calls.items()))


def _starts(client: Client) -> None:
    print("  the ssm's population risk by start, on the algebraic target")
    grid: dict[str, Any] = {"models": "ssm", "starts": ["random", "designed"], "seeds": range(4)}
    parts = [{"widths": [4, 16], "contractions": [0.8, 0.95, 0.995]}]
    for context in (64, 1024):
        rows = client.sweep(**grid, parts=parts, context=context).rows
        for drawn, designed in zip(rows[::2], rows[1::2], strict=True):
            assert drawn.population and designed.population
            print(
                f"    L {context}, width {drawn.width}, ρ {drawn.contraction}: random {drawn.population.mean:.3g}, "
                f"designed {designed.population.mean:.3g} at steps {[each.best_step for each in designed.runs]}, "
                f"optimum {drawn.optimum}"
            )
