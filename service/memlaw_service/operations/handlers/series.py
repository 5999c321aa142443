"""estimate, difference and simulate"""

import math

import numpy as np

import memlaw
from memlaw_client.contract import series as wire
from memlaw_service.operations.convert import filled, seed_or_fresh
from memlaw_service.operations.cost import NUMBER_BYTES, Cost, Fields, count, fields_of
from memlaw_service.operations.handler import LAW, SERIES, handles
from memlaw_service.operations.requests import fitting_of, series_of, values_of

MOST_SIMULATED = 2**21

_ESTIMATE_NUMBERS = 90  # as many would take the room of a usual estimate, with its model


def estimate_numbers(fields: Fields) -> int:
    return _ESTIMATE_NUMBERS + (count("series")(fields) if fields.get("residuals") else 0)


def to_estimate(estimate: memlaw.Estimate, request: wire.Reporting) -> wire.Estimate:
    model = estimate.model.to_dict()
    reply = filled(
        wire.Estimate,
        estimate,
        model=model,
        regressors=model["effects"],
        method=request.method or "exact",
        residuals=None,
    )
    if request.residuals:
        reply.residuals = [
            None if math.isnan(each) else each for each in estimate.residuals(series_of(request)).tolist()
        ]
    return reply


@handles("estimate", Cost(0.03, 0, numbers=estimate_numbers), series=SERIES[:40], orders=[1, 0])
def _estimate(request: wire.EstimateRequest) -> wire.Estimate:
    return to_estimate(memlaw.estimate_memory(series_of(request), **fitting_of(request)), request)


def _state_numbers(fields: Fields) -> int:
    return 150 if fields.get("streaming") or fields.get("state") else 1


@handles(
    "difference", Cost(1e-3, 0, echo=NUMBER_BYTES, numbers=_state_numbers), series=SERIES[:5], d=0.4, streaming=True
)
def _difference(request: wire.DifferenceRequest) -> wire.DifferenceReply:
    d, state = -request.d if request.inverse else request.d, request.state
    if state and state.d != d:
        cause = "It was saved with another d, or in the other direction."
        raise memlaw.InputError("conflicting_fields", "state", cause, "Give the d and inverse of the earlier values.")
    differencer = memlaw.Differencer(d, np.array(state.values) if state else None)
    reply = wire.DifferenceReply.model_construct(series=differencer.update(values_of(request.series)).tolist())
    if state or request.streaming:
        reply.state = filled(wire.DifferenceState, version=1, d=d, values=differencer.state)
    return reply


_SIMULATED = count("length", "paths", most=MOST_SIMULATED)


def _innovations(fields: Fields) -> int:
    """A law that is given by a kernel on its innovations returns them too."""
    law = fields_of(fields, "law")
    has_kernel = law.get("kind") in ("algebraic", "mixture", "exponential", "coefficients")
    return _SIMULATED(fields) if has_kernel and law.get("input") != "observations" else 0


@handles("simulate", Cost(1e-6, NUMBER_BYTES, _SIMULATED, fixed=40, numbers=_innovations), law=LAW, length=10, seed=1)
def _simulate(request: wire.SimulateRequest) -> wire.SimulateReply:
    if request.length * request.paths > MOST_SIMULATED:
        cause = f"That makes {request.length * request.paths:,} values."
        raise memlaw.InputError("out_of_range", "paths", cause, f"Ask for at most {MOST_SIMULATED:,} in all.")
    paths = memlaw.simulate(request.law, request.length, request.paths, seed=(seed := seed_or_fresh(request.seed)))
    noises = [None] * request.paths if paths.innovations is None else paths.innovations.tolist()
    pairs = zip(paths.values.tolist(), noises, strict=True)
    return wire.SimulateReply(
        rows=[wire.Path.model_construct(series=series, innovations=noise) for series, noise in pairs], seed=seed
    )
