"""Requests just inside the documented limits, each in a process of its own. They should stay within 600 s and 2 GiB.

MEMLAW_BENCH_ONLY=pattern picks some, and MEMLAW_BENCH_SECONDS=40 ends each after so much processor time. A list of
values is cut to its costliest few, since each of them has the whole time limit.
"""

import json
import math
import multiprocessing
import os
import re
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

import memlaw
from memlaw_service.operations.registry import answer, answer_within

Body = dict[str, Any]
Case = tuple[str, str, Callable[[], Body]]

_MOST_SECONDS, _MOST_MEGABYTES = 600, 2048
_LONGEST = 10**15
_PATH = {"lead": 10_000, "predict": "path"}


def run(seed: int) -> None:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "numba", "scipy.signal"])
    seconds = int(os.environ.get("MEMLAW_BENCH_SECONDS", _MOST_SECONDS))
    random = np.random.default_rng(seed)
    for name, label, build in (*_laws(random), *_series(random), *_matrices(random)):
        if re.search(os.environ.get("MEMLAW_BENCH_ONLY", ""), title := f"{name}: {label}"):
            body = json.dumps(build(), separators=(",", ":")).encode()
            receiver, sender = context.Pipe(duplex=False)
            child = context.Process(target=_measure, args=(name, body, seconds, sender))
            child.start()
            child.join()
            print(f"  {title:58} {receiver.recv() if receiver.poll() else f'ended, code {child.exitcode}'}", flush=True)


def _measure(name: str, body: bytes, seconds: int, report: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
    expected, start = getattr(answer_within(name, body, -1), "seconds", 0), time.process_time()
    try:
        reply = answer(name, body)
        outcome = f"{len(reply):,} bytes" if isinstance(reply, bytes) else f"refused: {reply.detail}"
    except MemoryError:
        outcome = "TOO LARGE for 4 GiB"
    took = time.process_time() - start
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
    report.send(f"{took:6.1f} s (expected {expected:6.1f}) {peak:5} MB{' OVER' * (peak > _MOST_MEGABYTES)}  {outcome}")


def _laws(random: np.random.Generator) -> Iterator[Case]:
    def terms(count: int, size: float = 0.9) -> list[float]:
        return (random.uniform(-1, 1, count) * size / count).tolist()

    arma = {"ar": terms(64), "ma": terms(64)}
    modes = {"kind": "exponential", "weights": terms(1024, 1e-3), "rates": np.geomspace(1e-6, 3, 1024).tolist()}
    modes["frequencies"] = random.uniform(0, math.pi, 1024).tolist()
    poles = [[0.2 + 0.24 * index, random.uniform(0.05, 0.4)] for index in range(12)]
    seasons = [{"period": each, "d": 0.1, "ar": [0.3, 0.1], "ma": [0.2, 0.1]} for each in (4, 32, 1024)]
    powers = [[size, 0.6 + index / 4, 10.0 ** (index / 2)] for index, size in enumerate(terms(16, 8))]
    laws: dict[str, Body] = {
        "ARFIMA(64, d, 64)": {"kind": "fractional", "d": 0.45} | arma,
        "12 poles": {"kind": "poles", "poles": poles} | arma,
        "period 1,024": {"kind": "seasonal", "d": 0.3, "period": 1024},
        "3 seasons": {"kind": "seasonal_arfima", "d": 0.3, "seasons": seasons},
        "16 powers": {"kind": "mixture", "terms": powers},
        "65,536 lags": {"kind": "coefficients", "values": terms(65_536)},
        "16,384 observed": {"kind": "coefficients", "values": terms(16_384), "input": "observations"},
        "1,024 modes": modes,
    }
    noise, power = {"kind": "fractional", "d": 0.45}, {"kind": "algebraic", "alpha": 0.6}
    floor = {"contraction": [0.9, 1 - 1e-12], "gain": 1e60}
    asked: list[tuple[str, str, Body]] = [
        ("context/gap", "to 1e15", {"context": [500, _LONGEST]}),
        ("context/gap", "a path", {"context": [10**6]} | _PATH),
        ("context/predictor", "2^20", {"context": 2**20}),
        ("stability/floor", "to 1e-12", floor),
        ("information/kl", "to 1e15", {"length": [500, _LONGEST]}),
        ("information/kl", "a reference", {"length": [2**20], "reference": noise | {"ar": [0.5]}}),
        ("information/fisher-hartwig", "1e15", {"length": [_LONGEST]}),
        ("information/fisher", "all", {}),
        ("information/estimation-risk", "1e15", {"length": _LONGEST, "context": [_LONGEST]}),
        ("risk", "1,024 modes", {"candidate": modes | {"weights": terms(1024, 1e-3)}}),
        ("state/bounds", "64", {"modes": [64]}),
        ("plan", "1e-6", {"relative_tolerance": 1e-6}),
        ("simulate", "2^21", {"length": 2**20, "paths": 2, "seed": 1}),
    ]
    for (kind, law), (name, label, fields) in product(laws.items(), asked):
        yield name, f"{label}, {kind}", partial(dict, fields, law=law)

    matrix = (np.linalg.qr(random.normal(size=(128, 128)))[0] * 0.999).tolist()
    state_space = {"kind": "state_space", "A": matrix, "u": terms(128), "v": terms(128)}
    gate = {"kind": "sigmoid"} | {name: terms(32, 32) for name in ("bias", "inflow", "readout")} | {"slope": [50] * 32}
    sampled = {"kind": "sampled", "A": [[terms(32) for _ in range(32)] for _ in range(128)], "d": terms(128)}
    sampled |= {name: [terms(32) for _ in range(128)] for name in "bc"}
    asked = [
        ("context/gap", "period 1e6", {"law": laws["period 1,024"] | {"period": 10**6}, "context": [_LONGEST]}),
        ("stability/floor", "period 1e6", {"law": laws["period 1,024"] | {"period": 10**6}} | floor),
        ("context/predictor", "a path", {"law": noise, "context": 419} | _PATH),
        ("context/predictor", "2^20 far ahead", {"law": noise, "context": 2**20, "lead": 10_000}),
        ("risk", "128 states", {"law": noise, "candidate": state_space}),
        ("risk", "a path", {"law": noise, "candidate": laws["12 poles"]} | _PATH),
        ("plan", "a seasonal path", {"law": laws["3 seasons"], "relative_tolerance": 1e-2} | _PATH),
        ("stability/floor", "a path", {"law": noise} | floor | _PATH),
        ("plan", "a path", {"law": noise, "tolerance": 1e-9} | _PATH),
        ("state/bounds", "16, 16,384 observed", {"law": laws["16,384 observed"], "modes": [16]}),
        ("state/bounds", "16, 1,024 modes", {"law": modes, "modes": [16]}),
        ("state/bounds", "a path", {"law": noise, "modes": [64]} | _PATH),
        ("state/bounds", "many paths", {"law": noise, "modes": [8] * 52} | _PATH),
        ("state/bounds", "a path's horizon", {"law": power, "modes": [64], "horizon": 16_384} | _PATH),
        ("state/finite-context-bounds", "64", {"law": power, "modes": [64]}),
        ("state/gate-bounds", "64", {"law": power, "modes": [64]}),
        ("state/capped", "64", {"law": power, "modes": [64], "contraction": [1 - 1e-9], "gain": 4}),
        ("state/compress", "1e-12", {"law": power, "context": _LONGEST, "relative_error": 1e-12}),
        ("state/short-memory", "1e-12", {"d": [0.45], "tolerance": 1e-12}),
        ("state/gate", "32 states", {"law": power, "gate": gate, "lags": 65_536}),
        ("state/gate", "128 nodes", {"law": power, "gate": sampled, "lags": 65_536}),
        ("simulate", "10,000 paths", {"law": power, "length": 209, "paths": 10_000}),
    ]
    yield from ((name, label, fields.copy) for name, label, fields in asked)


def _series(random: np.random.Generator) -> Iterator[Case]:
    seed = int(random.integers(2**32))

    def series(length: int = 10**6, periods: tuple[int, ...] = (), missing: float = 0, **fields: Any) -> Body:
        values = memlaw.simulate(memlaw.Fractional(0.3), length, seed=seed).values[0]
        values = values + sum(np.sin(2 * np.pi * np.arange(length) / each) for each in periods)
        is_missing = np.random.default_rng(seed).random(length) < missing
        return {"series": np.where(is_missing, None, values.round(3)).tolist()} | fields

    def dated() -> Body:
        hours = np.datetime64("1900-01-01T00:00") + 60 * np.arange(10**6)
        return series(periods=(24, 168), times=hours.astype(str).tolist())

    def explained(length: int, count: int) -> Body:
        columns = np.random.default_rng(seed + 1).normal(size=(count, length)).round(2).tolist()
        return series(length, regressors={f"x{index}": each for index, each in enumerate(columns)})

    def table(lines: int, columns: int) -> Body:
        return {"text": (",".join(["7"] * columns) + "\n") * lines, "column": "#1"}

    twelve = (4, 7, 12, 24, 30, 52, 96, 168, 365, 672, 1024, 8766)
    widest = {"horizon": list(range(500, 8001, 500)), "window": 20_000, "lags": 20_000, "ar_order": 100, "modes": 64}
    yield "estimate", "1e6", partial(series, residuals=True)
    yield "estimate", "1e6 with gaps", partial(series, missing=0.02)
    yield "estimate", "1e6 dated hours", dated
    yield "estimate", "1e6 with 12 seasons", partial(series, periods=twelve)
    yield "estimate", "1e6 with 12 given seasons", lambda: series(periods=twelve) | {"periods": twelve}
    yield "estimate", "1e6 with 6 cycles", partial(series, cycles=6)
    yield "estimate", "1e6 with 8 regressors", partial(explained, 10**6, 8)
    yield "estimate", "64 regressors", partial(explained, 150_000, 64)
    yield "plan", "1e6", series
    yield "plan", "1e6 and a path", partial(series, **_PATH)
    yield "forecast", "1e6", partial(series, horizon=100_000)
    yield "forecast", "1e6 dated hours", lambda: dated() | {"horizon": 100_000}
    yield "forecast", "1e6 streaming", partial(series, horizon=100_000, modes=64)
    yield "backtest", "1e6", series
    yield "backtest", "2 wide estimates", partial(series, 30_000, refit_every=5000, **widest)
    yield "backtest", "2 seasonal estimates", partial(series, 30_000, (24, 168), refit_every=5000, **widest)
    yield "difference", "1e6", partial(series, d=2.5, streaming=True)
    yield "read-table", "2,100,000 lines", partial(table, 2_099_000, 7)
    yield "read-table", "10,000 columns", partial(table, 1_670, 10_000)


def _matrices(random: np.random.Generator) -> Iterator[Case]:
    def matrices(count: int, size: int) -> Any:
        return (random.normal(size=(count, size, size)) / (4 * count * math.sqrt(size))).round(9)

    def heads(count: int, size: int) -> Body:
        rates = np.geomspace(1e-4, 2, count)
        weighted = matrices(count, size) * rates[:, None, None]
        return {"kind": "shared_heads", "rates": rates.tolist(), "matrices": weighted.tolist()}

    def lags(count: int, size: int) -> Body:
        return {"kind": "coefficients", "values": matrices(count, size).tolist()}

    def panel(length: int, size: int, **fields: Any) -> Body:
        return {"series": random.normal(size=(length, size)).round(2).tolist()} | fields

    memories = {"64 heads": heads(64, 64), "64 lags": lags(64, 64), "2,048 lags": lags(2048, 11)}
    for kind, memory in memories.items():
        size = len((memory.get("values") or memory["matrices"])[0])
        asked: list[tuple[str, str, Body]] = [
            ("risk", "a candidate", {"candidate": heads(4, size)}),
            ("stability", "all", {}),
            ("size", "free", {"heads": [16], "width": [min(size, 16)]}),
            ("size", "learned", {"heads": [8], "shape": "exponential"}),
            ("size", "a tolerance", {"tolerance": 1e-9}),
            ("simulate", "2^21", {"length": 2**21 // size}),
        ]
        for name, label, fields in asked:
            yield f"multivariate/{name}", f"{label}, {kind}", partial(dict, fields, memory=memory)
        yield "multivariate/forecast", kind, partial(panel, 9_000_000 // (size + 3), size, memory=memory, horizon=1000)
    yield "multivariate/kl", "1,024 states", partial(dict, memory=heads(15, 64), length=[_LONGEST])
    yield "multivariate/fit", "16 heads", partial(panel, 140_000, 64, rates=heads(16, 1)["rates"], width=16)
    yield "multivariate/fit", "64 heads", partial(panel, 500_000, 16, rates=heads(64, 1)["rates"])
    yield "multivariate/fit", "8 learned", partial(panel, 140_000, 64, learn=8)
    yield "multivariate/fit", "12 learned", partial(panel, 10**6, 6, learn=12)
