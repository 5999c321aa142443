"""How long one owner waits while another floods the service with long lines, batches, hang-ups and stalled uploads."""

import json
import socket
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from memlaw_client import Client
from tests.jobs.requests import LONG_LINE, SLOW, gap_lines, plan_lines, slow_body
from tests.processes import Stack, wait_until

_ROUNDS = 3
# Longer than a relief worker lingers, so that each round has to start one.
_PAUSE_SECONDS = 12


def run(seed: int) -> None:
    for mode in ("embedded", "celery"):
        with tempfile.TemporaryDirectory() as folder, Stack(mode, Path(folder), api_keys="ann:a bob:b") as stack:
            print(f"  {mode}")
            with ExitStack() as flood:
                _flood(stack, flood)
                for turn in range(_ROUNDS):
                    time.sleep(_PAUSE_SECONDS)
                    print(f"    {_waits(Client(stack.url, api_key='b'), 0.1 + (seed + turn) % 300 / 1000)}")


def _flood(stack: Stack, flood: ExitStack) -> None:
    ann = Client(stack.url, api_key="a")
    long = ann.submit_batch([LONG_LINE] * 16)
    wait_until(lambda: ann.job(long).status == "running")
    for _ in range(3):
        ann.submit_batch(plan_lines(100_000))
    head = (
        "POST /v1/batches HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer a\r\nContent-Type: application/json\r\n"
    )
    for _ in range(9):
        upload = flood.enter_context(socket.create_connection(("127.0.0.1", stack.service.port), timeout=2))
        with suppress(OSError):
            upload.sendall(f"{head}Content-Length: {2**26}\r\n\r\n".encode() + b" " * (60 * 2**20))

    over = threading.Event()
    flood.callback(over.set)

    def hang_up() -> None:
        body, headers = json.dumps(slow_body(20)), {"Authorization": "Bearer a", "Content-Type": "application/json"}
        with httpx.Client(base_url=stack.url, headers=headers, timeout=0.5) as http:
            while not over.is_set():
                with suppress(httpx.TransportError):
                    http.post(f"/v1/{SLOW}", content=body)

    for _ in range(20):
        threading.Thread(target=hang_up, daemon=True).start()


def _waits(bob: Client, d: float) -> str:
    law = {"kind": "fractional", "d": d}
    job = bob.wait(bob.submit_batch(gap_lines(3)))
    assert job.started_at and job.finished_at
    seconds = {
        "a small job starts": (job.started_at - job.created_at).total_seconds(),
        "ends": (job.finished_at - job.created_at).total_seconds(),
    }
    calls = {
        "a gap": lambda: bob.context_gap(law, 100),
        "a plan": lambda: bob.plan(law, tolerance=1e-4),
        "a slow call": lambda: bob.information_pole_cusp(**slow_body(5)),
        "a large upload": lambda: bob.delete(bob.submit_batch(gap_lines(5000))),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - start
    return ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items())
