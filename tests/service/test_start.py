"""The service loads and starts only what a call needs, and loading is not held against the call."""

import asyncio
import subprocess
import sys
from contextlib import nullcontext

import httpx
import psutil
import pytest

from memlaw_service.api.pool import Overtime, Pool
from memlaw_service.operations.registry import HANDLERS, SERVED, load_handlers
from tests.processes import Redis, wait_until
from tests.service.support import service_with

INLINE = """
import json, sys
from numba.core import event
from memlaw_service.api.compute import INLINE_OPERATIONS
from memlaw_service.operations.registry import answer, load_handlers

examples = {name: load_handlers()[name].example for name in INLINE_OPERATIONS}
laws = [{"kind": "fractional", "d": 0.3}, {"kind": "algebraic", "alpha": 1.1}]
before = set(sys.modules)
with event.install_recorder("numba:compiler_lock") as compilations:
    for name, example in examples.items():
        for law in laws:
            answer(name, json.dumps(example | {"law": law} if "law" in example else example).encode())
assert not compilations.buffer
assert not [name for name in set(sys.modules) - before if name.startswith(("scipy", "numba", "matplotlib"))]
"""
SPIN = "import time\nend = time.process_time() + {}\nwhile time.process_time() < end: pass\n"


@pytest.mark.parametrize("mode", ["embedded", "redis"])
def test_an_idle_service_holds_no_mathematics_and_no_helper(tmp_path, mode):
    with Redis(tmp_path) if mode == "redis" else nullcontext() as store:
        settings = {"redis_url": store.url} if store else {"embedded_workers": 1}
        with (
            service_with(tmp_path, {"pool.IDLE_SECONDS": 0.3}, **settings) as service,
            httpx.Client(base_url=service.url, timeout=60) as web,
        ):
            api = psutil.Process(service.process.pid)

            def loaded():
                paths = " ".join(each.path for each in api.memory_maps())
                return {name for name in ("numpy", "scipy", "numba", "matplotlib") if f"/{name}/" in paths}

            def others():
                return api.children()[0 if store else 1 :]

            assert {web.get(path).status_code for path in ("/", "/docs", "/readyz", "/v1/jobs")} == {200}
            assert not loaded() and not others()
            for _ in range(1 if store else 2):
                assert web.post("/v1/plan", json=HANDLERS["plan"].example).json()["state"]["modes"] > 0
                wait_until(lambda: not others())
            assert not loaded()
    assert "worker_died" not in service.log.read_text()


def test_each_served_operation_has_a_handler():
    assert {name: each.operation for name, each in load_handlers().items()} == SERVED


def test_what_runs_on_the_event_loop_imports_and_compiles_nothing():
    subprocess.run([sys.executable, "-c", INLINE], check=True)


def test_importing_and_compiling_are_not_overtime(tmp_path):
    for number in range(4):
        (tmp_path / f"slow{number}.py").write_text(SPIN.format(0.1))
    importing = f"import sys; sys.path.append({str(tmp_path)!r}); import slow0, slow1, slow2, slow3\n"
    # The compiler calls an overload's function, which makes this compilation slow on any machine.
    compiling = (
        "import numba, numba.extending\n"
        "def inner(): ...\n"
        f"numba.extending.overload(inner)(lambda: exec({SPIN.format(0.4)!r}, {{}}) or (lambda: 1))\n"
        "assert numba.njit(lambda: inner())() == 1\n"
    )

    async def scenario():
        async with Pool(2**32) as pool:
            await pool.run(exec, importing + compiling, {}, cpu_seconds=0.3)
            with pytest.raises(Overtime):
                await pool.run(
                    exec, "import colorsys, numba; numba.njit(lambda: 1)()\n" + SPIN.format(5), {}, cpu_seconds=0.3
                )

    asyncio.run(scenario())
