"""Wire matrix memories to the library's, and back."""

import math
from typing import Any

import numpy as np

from memlaw.errors import inside
from memlaw.multivariate import Heads, MatrixMemory
from memlaw.multivariate.regression import Factors
from memlaw_client.contract import laws
from memlaw_client.contract import multivariate as wire
from memlaw_service.operations.requests import one_of

_FACTORS = ("output_basis", "cores", "input_basis")


def to_heads(request: wire.SharedHeads | wire.FitRequest) -> Heads:
    if one_of(request, "rates", "heads") == "rates":
        return Heads.exponential(request.rates or [])
    return Heads.of_laws(request.heads or [])


def to_memory(memory: wire.MatrixMemory, field: str = "memory") -> MatrixMemory:
    with inside(field):
        one_of(memory, "variance", "covariance", required=False)
        noise = memory.covariance or memory.variance or 1.0
        if memory.kind == "coefficients":
            return MatrixMemory.of_coefficients(memory.values, noise, memory.input)
        for name in _FACTORS:
            one_of(memory, name, "matrices")
        if memory.matrices:
            return MatrixMemory.of(to_heads(memory), memory.matrices, noise, memory.input)
        output, cores, basis = (getattr(memory, name) for name in _FACTORS)
        return MatrixMemory.of_factors(to_heads(memory), output, cores, basis, noise, memory.input)


def spelled(heads: Heads) -> dict[str, Any] | None:
    """As `rates` or `heads`. No scalar law has both lags and decays."""
    if heads.lags and len(heads.rates):
        return None
    if heads.lags:
        return {"heads": [laws.Coefficients(values=each) for each in heads.taps.T.tolist()]}
    if (heads.signs > 0).all() and np.array_equal(heads.mixing, np.eye(len(heads))):
        return {"rates": heads.rates.tolist()}
    frequencies = np.where(heads.signs > 0, 0, math.pi)
    return {
        "heads": [
            laws.Exponential(weights=each[each != 0], rates=heads.rates[each != 0], frequencies=frequencies[each != 0])
            for each in heads.mixing.T
        ]
    }


def from_memory(memory: MatrixMemory, fields: dict[str, Any], factors: Factors | None) -> wire.SharedHeads:
    parts = (factors.output, factors.cores, factors.basis) if factors else (memory.matrices,)
    matrices = {name: each.tolist() for name, each in zip(_FACTORS if factors else ["matrices"], parts, strict=True)}
    return wire.SharedHeads(**fields, **matrices, covariance=memory.covariance.tolist(), input=memory.input)
