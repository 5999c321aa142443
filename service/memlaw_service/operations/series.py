"""estimate, difference and simulate"""

import math
from functools import partial
from typing import Any

import numpy as np

import memlaw
from memlaw.numerics.arrays import Floats
from memlaw.series.estimate import Estimate
from memlaw_client.contract import operations
from memlaw_client.contract import series as wire
from memlaw_service.operations.convert import differences_of, from_model, seed_or_fresh, to_law
from memlaw_service.operations.costs import effort, estimation_seconds
from memlaw_service.operations.handler import NUMBER_BYTES, Fields, Handler, count_of, items_of

ESTIMATE_BYTES = 6000

_MOST_SIMULATED = 2**21


def values_of(series: list[float | None] | None) -> Floats:
    return np.array(series or [], dtype=float)


def estimator(request: wire.Fitting) -> partial[Estimate]:
    orders: Any = tuple(request.orders) if isinstance(request.orders, list) else request.orders
    return partial(
        memlaw.estimate_memory,
        method=request.method or "exact",
        orders=orders,
        cycles=request.cycles,
        bandwidth=request.bandwidth,
        transform=request.transform,
        detrend=request.detrend,
    )


def refuse_fitting(request: wire.Fitting, cause: str, *allowed: str) -> None:
    refuse_given(request, [name for name in wire.Fitting.model_fields if name not in allowed], cause)


def refuse_given(request: wire.Fitting, names: list[str], cause: str) -> None:
    for name in names:
        if (value := getattr(request, name)) is not None and value is not False:
            raise memlaw.InputError("conflicting_fields", name, cause, "Leave it out.")


def to_estimate(estimate: Estimate, request: wire.Fitting) -> wire.Estimate:
    def timing(frequency: float) -> dict[str, float]:
        return {"period": 2 * math.pi / frequency}

    return wire.Estimate(
        d=estimate.d,
        standard_error=estimate.standard_error,
        interval=list(estimate.interval),
        stationary=not estimate.model.differences,
        law=from_model(estimate.model),
        mean=estimate.mean,
        trend=estimate.trend,
        length=estimate.length,
        missing=estimate.missing,
        method=request.method or "exact",
        bandwidth=estimate.bandwidth,
        cycles=[wire.Cycle(**each._asdict(), **timing(each.frequency)) for each in estimate.cycles],
        waves=[wire.Wave(**each._asdict(), **timing(each.frequency)) for each in estimate.waves],
        diagnostics=[wire.Diagnostic(code=each.code, message=each.message) for each in estimate.diagnostics],
    )


def _estimate(request: wire.EstimateRequest) -> wire.Estimate:
    return to_estimate(estimator(request)(values_of(request.series)), request)


def _difference(request: wire.DifferenceRequest) -> wire.DifferenceReply:
    d, state = -request.d if request.inverse else request.d, request.state
    if state and state.d != d:
        cause = "It was saved with another d, or in the other direction."
        raise memlaw.InputError("conflicting_fields", "state", cause, "Give the d and inverse of the earlier values.")
    differencer = memlaw.Differencer(d, np.array(state.values) if state else None)
    reply = wire.DifferenceReply.model_construct(series=differencer.update(values_of(request.series)).tolist())
    if state or request.streaming:
        reply.state = wire.DifferenceState(version=1, d=d, values=np.asarray(differencer.state).tolist())
    return reply


def _simulate(request: wire.SimulateRequest) -> wire.SimulateReply:
    if request.length * request.paths > _MOST_SIMULATED:
        cause = f"That makes {request.length * request.paths:,} values."
        raise memlaw.InputError("out_of_range", "paths", cause, f"Ask for at most {_MOST_SIMULATED:,} in all.")
    seed = seed_or_fresh(request.seed)
    law, differences = to_law(request.law), differences_of(request.law)
    paths = memlaw.simulate(law, request.length, request.paths, seed=seed, differences=differences)
    noises = [None] * request.paths if paths.innovations is None else paths.innovations.tolist()
    rows = zip(paths.values.tolist(), noises, strict=True)
    return wire.SimulateReply(
        rows=[wire.Path.model_construct(series=series, innovations=noise) for series, noise in rows], seed=seed
    )


def _simulate_cost(request: wire.SimulateRequest) -> float:
    if (values := request.length * request.paths) > _MOST_SIMULATED:
        return 0.0
    each = effort(request.law)
    return (
        1e-3
        + 5e-7 * values
        + (0 if request.law.kind == "fractional" and each.has_closed_forms else 0.01 + 1e-6 * values)
    )


def _simulate_size(fields: Fields) -> int:
    paths = count_of(fields, "paths", default=1, most=wire.MOST_PATHS)
    values = paths * count_of(fields, "length", default=1, most=2**20)
    return 40 * paths + 2 * NUMBER_BYTES * values * (values <= _MOST_SIMULATED)


HANDLERS = [
    Handler(
        operations.ESTIMATE,
        _estimate,
        lambda request: estimation_seconds(request, request.series),
        lambda fields: ESTIMATE_BYTES,
    ),
    Handler(
        operations.DIFFERENCE,
        _difference,
        lambda request: 0.01 + 5e-7 * len(request.series),
        lambda fields: NUMBER_BYTES * (256 + items_of(fields, "series")),
    ),
    Handler(operations.SIMULATE, _simulate, _simulate_cost, _simulate_size),
]
