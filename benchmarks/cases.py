"""A small, a usual and a ten-times-usual request for every operation, with parameters drawn from a seed."""

from collections.abc import Callable
from typing import Any

import numpy as np

import memlaw
from memlaw import multivariate
from memlaw_client.contract.plots import PLOTS
from tests.random_memories import shared_memory

SIZES = ("small", "usual", "tenfold")

Body = dict[str, Any]


def cases(seed: int) -> dict[str, list[Body]]:
    random = np.random.default_rng(seed)
    d = round(random.uniform(0.1, 0.4), 3)
    law = {"kind": "fractional", "d": d}
    arfima = law | {"ar": [round(random.uniform(-0.6, 0.6), 2)], "ma": [round(random.uniform(-0.4, 0.4), 2)]}
    power = {"kind": "algebraic", "alpha": round(random.uniform(1.05, 1.6), 2)}
    lengths, panels = (500, 10_000, 100_000), ((3, 1000), (20, 20_000), (20, 100_000))

    def each(build: Callable[[Any], Body], *sizes: Any) -> list[Body]:
        return [build(size) for size in sizes]

    def ladder(low: float, high: float, count: int) -> list[int]:
        return np.geomspace(low, high, count).astype(int).tolist()

    def series(length: int) -> list[float]:
        return memlaw.simulate(memlaw.Fractional(d), length, seed=seed).values[0].tolist()

    def library_memory(size: int, heads: int = 3) -> multivariate.MatrixMemory:
        return shared_memory(seed, size, np.geomspace(0.02, 2, heads), min(size, 3), np.full(heads, 0.9 / heads))

    def memory(size: int, heads: int = 3) -> Body:
        found = library_memory(size, heads)
        return {"kind": "shared_heads", "rates": found.heads.rates.tolist(), "matrices": found.matrices.tolist()}

    def panel(size: int, length: int) -> list[list[float]]:
        return multivariate.simulate(library_memory(size), length, seed=seed).tolist()

    def gate(states: int) -> Body:
        return {"kind": "sigmoid"} | {
            name: random.normal(size=states).tolist() for name in ("bias", "slope", "inflow", "readout")
        }

    def modes(count: int) -> Body:
        rates = np.geomspace(1e-4, 2, count)
        return {"kind": "exponential", "weights": (rates ** (1 + d) / count).tolist(), "rates": rates.tolist()}

    def table(length: int) -> str:
        days = np.datetime64("1700-01-01") + np.arange(length)
        return "date,value\n" + "".join(f"{day},{value}\n" for day, value in zip(days, series(length), strict=True))

    shapes = ((2, 2), (20, 4), (64, 4))
    found = {
        "plan": [{"law": law, "tolerance": 1e-4}, {"law": arfima, "tolerance": 1e-6}, {"series": series(100_000)}],
        "state/bounds": [
            {"law": law, "modes": [4]},
            *each(lambda top: {"law": arfima, "modes": top}, [16], list(range(4, 44, 4))),
        ],
        "state/finite-context-bounds": each(lambda top: {"law": power, "modes": top}, [2], [12], list(range(2, 22, 2))),
        "state/compress": each(
            lambda size: {"law": law, "context": size[0], "relative_error": size[1]},
            (100, 0.1),
            (10**5, 1e-4),
            (10**12, 1e-9),
        ),
        "state/short-memory": each(
            lambda count: {"d": np.linspace(0.01, 0.03, count).tolist(), "tolerance": 1e-5}, 1, 3, 30
        ),
        "state/capped": each(
            lambda count: {
                "law": power,
                "modes": [2 + count],
                "contraction": np.linspace(0.8, 0.99, count).tolist(),
                "gain": 4,
                "horizon": 64,
            },
            1,
            2,
            16,
        ),
        "state/gate": each(
            lambda size: {"law": power, "gate": gate(size[0]), "lags": size[1]}, (1, 16), (8, 1000), (32, 10_000)
        ),
        "state/gate-bounds": each(lambda top: {"law": power, "modes": top}, [2], [16], list(range(4, 44, 4))),
        "context/gap": [
            {"law": law, "context": [1000]},
            *each(lambda count: {"law": arfima, "context": ladder(1, 1e9, count)}, 50, 500),
        ],
        "context/predictor": each(lambda length: {"law": arfima, "context": length}, 32, 10_000, 100_000),
        "stability/floor": each(
            lambda count: {"law": power, "contraction": (1 - np.geomspace(0.1, 1e-6, count)).tolist(), "gain": 4},
            1,
            50,
            500,
        ),
        "information/kl": [
            {"law": law, "length": [1000]},
            *each(lambda length: {"law": arfima, "reference": law, "length": [length]}, 10_000, 100_000),
        ],
        "information/fisher-hartwig": each(
            lambda count: {"law": arfima, "length": ladder(100, 1e9, count)}, 1, 20, 200
        ),
        "information/local-limit": each(lambda count: {"h": d, "length": ladder(100, 1e9, count)}, 1, 50, 500),
        "information/fisher": each(lambda order: {"law": law | {"ar": [0.5 / order] * order}}, 1, 4, 40),
        "information/estimation-risk": each(
            lambda count: {"law": arfima, "length": 10**6, "context": ladder(10, 1e5, count)}, 1, 10, 100
        ),
        "information/pole-cusp": each(
            lambda count: {"frequency": 0.6, "d": d, "shift": np.geomspace(1e-6, 0.1, count).tolist()}, 1, 10, 100
        ),
        "risk": each(lambda count: {"law": arfima, "candidate": modes(count)}, 2, 32, 320),
        "estimate": each(lambda length: {"series": series(length)}, *lengths),
        "forecast": each(lambda length: {"series": series(length), "horizon": length // 100}, *lengths),
        "backtest": each(lambda length: {"series": series(length), "horizon": [1, 10]}, 500, 3000, 30_000),
        "difference": each(lambda length: {"series": series(length), "d": d}, *lengths),
        "simulate": each(lambda length: {"law": arfima, "length": length, "seed": seed}, *lengths),
        "audit": each(
            lambda size: {
                "law": law,
                "layer": {
                    "kind": "mamba",
                    "A_log": np.log(np.tile(np.arange(1.0, 17), (size, 1))).tolist(),
                    "dt": np.geomspace(1e-3, 0.1, size).tolist(),
                },
            },
            1,
            16,
            160,
        ),
        "export": each(lambda count: {"law": law, "modes": count, "format": "s4d", "precision": "float64"}, 2, 16, 40),
        "multivariate/risk": each(lambda shape: {"memory": memory(*shape), "candidate": memory(shape[0], 2)}, *shapes),
        "multivariate/stability": each(lambda shape: {"memory": memory(*shape)}, *shapes),
        "multivariate/kl": each(lambda shape: {"memory": memory(*shape), "length": [20_000]}, *shapes),
        "multivariate/classes": each(
            lambda size: {"dimension": size, "heads": 4, "width": 2, "length": 10**6}, 2, 20, 200
        ),
        "multivariate/size": each(
            lambda shape: {"memory": memory(*shape), "heads": [1, 2, 4], "width": [1, 2]}, *shapes
        ),
        "multivariate/simulate": each(
            lambda shape: {"memory": memory(shape[0]), "length": shape[1], "seed": seed}, *panels
        ),
        "multivariate/fit": each(lambda shape: {"series": panel(*shape), "learn": 3, "width": 3}, *panels),
        "multivariate/forecast": each(
            lambda shape: {"memory": memory(shape[0]), "series": panel(*shape), "horizon": 10}, *panels
        ),
        "read-table": each(lambda length: {"text": table(length)}, *lengths),
        "plots/figure-1": [{"format": each} for each in ("svg", "png", "pdf")],
    }
    return found | {each.name: found[name] for name, each in PLOTS.items()}
