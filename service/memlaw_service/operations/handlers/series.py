"""estimate, difference and simulate"""

import math
from typing import cast

import numpy as np

import memlaw
from memlaw.numerics.arrays import Floats
from memlaw.series.options import Fitting
from memlaw_client.contract import operations
from memlaw_client.contract import series as wire
from memlaw_service.operations.convert import differences_of, from_model, seed_or_fresh, to_law
from memlaw_service.operations.costs import effort, estimation_seconds
from memlaw_service.operations.handler import NUMBER_BYTES, Fields, Handler, count_of, items_of

_ESTIMATE_BYTES = 12_000
_OUTLIER_BYTES = 55

_MOST_SIMULATED = 2**21


def values_of(series: list[float | None] | None) -> Floats:
    return np.array(series or [], dtype=float)


def fitting_of(request: wire.Fitting) -> Fitting:
    """The library's keywords, for the fields that are not at their defaults."""
    return cast(Fitting, request.model_dump(include=set(wire.Fitting.model_fields), exclude_defaults=True))


def outlier_bytes(fields: Fields) -> int:
    """A code such as −9999 may stand for half the values."""
    return _OUTLIER_BYTES * items_of(fields, "series") // 2


def estimate_bytes(fields: Fields) -> int:
    residuals = NUMBER_BYTES * items_of(fields, "series") * (fields.get("residuals") is True)
    return _ESTIMATE_BYTES + outlier_bytes(fields) + residuals


def refuse_fitting(request: wire.Reporting, cause: str, *allowed: str) -> None:
    refuse_given(request, [name for name in wire.Reporting.model_fields if name not in allowed], cause)


def refuse_given(request: wire.Fitting, names: list[str], cause: str) -> None:
    for name in names:
        if (value := getattr(request, name)) is not None and value is not False:
            raise memlaw.InputError("conflicting_fields", name, cause, "Leave it out.")


def to_estimate(estimate: memlaw.Estimate, request: wire.Reporting, series: Floats) -> wire.Estimate:
    def timing(frequency: float) -> dict[str, float]:
        return {"period": 2 * math.pi / frequency}

    residuals = estimate.residuals(series).tolist() if request.residuals else None
    return wire.Estimate(
        memory=estimate.memory,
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
        breaks=[wire.Break(**each._asdict()) for each in estimate.breaks],
        outliers=[wire.Outlier(**each._asdict()) for each in estimate.outliers],
        near_best=[wire.Alternative(**each._asdict()) for each in estimate.near_best],
        log_likelihood=estimate.log_likelihood,
        estimation_risk=estimate.estimation_risk,
        level_risk=estimate.level_risk,
        residuals=residuals and [None if math.isnan(each) else each for each in residuals],
        diagnostics=[wire.Diagnostic(code=each.code, message=each.message) for each in estimate.diagnostics],
    )


def _estimate(request: wire.EstimateRequest) -> wire.Estimate:
    series = values_of(request.series)
    return to_estimate(memlaw.estimate_memory(series, **fitting_of(request)), request, series)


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
        estimate_bytes,
    ),
    Handler(
        operations.DIFFERENCE,
        _difference,
        lambda request: 0.01 + 5e-7 * len(request.series),
        lambda fields: NUMBER_BYTES * (256 + items_of(fields, "series")),
    ),
    Handler(operations.SIMULATE, _simulate, _simulate_cost, _simulate_size),
]
