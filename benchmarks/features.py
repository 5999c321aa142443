"""A usual and a ten-times-usual request for each feature that `cases` leaves at its default."""

from collections.abc import Callable
from typing import Any

import numpy as np

import memlaw
from benchmarks.cases import Body


def features(seed: int) -> dict[str, list[Body]]:
    """Each key is an operation's name, a colon and the feature."""
    random = np.random.default_rng(seed)
    d = round(random.uniform(0.1, 0.4), 3)
    law = {"kind": "fractional", "d": d, "ar": [round(random.uniform(-0.6, 0.6), 2)]}
    rough = {"kind": "algebraic", "alpha": round(random.uniform(0.2, 0.45), 2)}
    hourly = {"kind": "seasonal_arfima", "d": d, "seasons": [{"period": 24, "d": 0.15}]}
    leads, hours = (96, 960), (8640, 86_400)

    def each(build: Callable[[Any], Body], *sizes: Any) -> list[Body]:
        return [build(size) for size in sizes]

    def paths(**fields: Any) -> list[Body]:
        return each(lambda lead: {"law": law, "lead": lead, "predict": "path"} | fields, *leads)

    def plain(length: int) -> Body:
        return {"series": memlaw.simulate(memlaw.as_law(law), length, seed=seed).values[0].round(4).tolist()}

    def load(length: int, future: int = 0, *, explained: bool = False) -> Body:
        steps = np.arange(length + future)
        heat = memlaw.simulate(memlaw.arfima(0, ar=[0.9]), len(steps), seed=seed + 1).values[0].round(2)
        profile = 3 * np.sin(np.pi * steps / 12) - 2 * (steps % 168 >= 120) + explained * heat
        values = profile[:length] + memlaw.simulate(memlaw.as_law(hourly), length, seed=seed).values[0]
        times = (np.datetime64("2010-01-04T00:00") + 60 * steps).astype(str).tolist()
        body = {"series": values.round(4).tolist(), "times": times if explained else times[:length]}
        return body | ({"regressors": {"heat": heat.tolist()}} if explained else {})

    def stored(length: int) -> Body:
        body = load(length)
        return body | {"model": memlaw.estimate_memory(body["series"], times=body["times"]).model.to_dict()}

    def filters(count: int, taps: int) -> Body:
        lags = np.arange(1, taps + 1)
        bank = lags ** -random.uniform(0.6, 1.2, (count, 1)) * np.cos(random.uniform(0, 1, (count, 1)) * lags)
        return {"filters": (bank * np.exp(-4 * lags / taps)).tolist(), "modes": 8, "format": "s4d"}

    def model(layers: int) -> Body:
        def layer() -> Body:
            decays = np.log(np.arange(1.0, 17)) + random.normal(0, 0.1, (768, 16))
            return {"kind": "mamba", "A_log": decays.round(4).tolist(), "dt_bias": random.uniform(-7, -2, 768).tolist()}

        return {"layers": {f"layers.{index}": layer() for index in range(layers)}}

    candidate = {"kind": "exponential", "weights": [0.2, 0.01], "rates": [0.7, 0.05]}
    return {
        "plan: a path": paths(relative_tolerance=1e-3),
        "plan: a seasonal path": paths(law=hourly, relative_tolerance=1e-3),
        "plan: a look-back window": each(lambda length: plain(length) | {"lead": 96, "predict": "path"}, *hours),
        "plan: dated hours": each(lambda length: load(length) | {"lead": 96, "predict": "path"}, *hours),
        "context/gap: a path": paths(context=[24, 96, 336, 720, 10**6]),
        "context/predictor: a path": paths(context=336),
        "state/bounds: a path": paths(modes=[4, 8, 16]),
        "stability/floor: a path": paths(contraction=[0.9, 0.99, 0.999], gain=4),
        "risk: a mean": paths(candidate=candidate, predict="mean"),
        "state/compress: a rough kernel": each(
            lambda lags: {"law": rough, "context": lags, "relative_error": 1e-6, "between_lags": True}, 1000, 10_000
        ),
        "estimate: dated hours": each(load, *hours),
        "forecast: dated hours": each(lambda length: load(length) | {"horizon": 168}, *hours),
        "forecast: a regressor": each(lambda length: load(length, 168, explained=True) | {"horizon": 168}, *hours),
        "forecast: a stored model": each(lambda length: stored(length) | {"horizon": 168}, *hours),
        "forecast: streaming": each(lambda length: plain(length) | {"horizon": 24, "streaming": True}, *hours),
        "backtest: dated hours": each(lambda length: load(length) | {"horizon": [1, 24]}, 2000, 20_000),
        "audit: a model's reach": each(model, 2, 20),
        "audit: a model and a law": each(lambda layers: model(layers) | {"law": law}, 2, 20),
        "export: Mamba": each(lambda size: {"law": law, "modes": 8, "format": "mamba", "channels": size}, 64, 640),
        "export: one filter": each(lambda taps: filters(1, taps), 4096, 40_960),
        "export: a bank": each(lambda count: filters(count, 1024), 16, 160),
    }
