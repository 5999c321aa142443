"""The SDK of the memlaw service."""

from memlaw_client.client import AsyncClient, Client
from memlaw_client.contract.base import Infinite, Unattainable, Unresolved
from memlaw_client.contract.forecast import Forecaster
from memlaw_client.contract.gate import SampledGate, SigmoidGate
from memlaw_client.contract.jobs import BatchLine, BatchRow, Job
from memlaw_client.contract.laws import (
    Algebraic,
    Coefficients,
    Exponential,
    Fractional,
    Harmonic,
    Mixture,
    Pole,
    Poles,
    Seasonal,
    StateSpace,
    Term,
    Zero,
)
from memlaw_client.contract.layers import LruLayer, MambaLayer, PolesLayer, RatesLayer, S4dLayer
from memlaw_client.errors import (
    AccessDenied,
    ConnectionFailed,
    InvalidRequest,
    MemlawError,
    NoResult,
    NotFound,
    ProblemError,
    Unavailable,
)

__all__ = [
    "AccessDenied",
    "Algebraic",
    "AsyncClient",
    "BatchLine",
    "BatchRow",
    "Client",
    "Coefficients",
    "ConnectionFailed",
    "Exponential",
    "Forecaster",
    "Fractional",
    "Harmonic",
    "Infinite",
    "InvalidRequest",
    "Job",
    "LruLayer",
    "MambaLayer",
    "MemlawError",
    "Mixture",
    "NoResult",
    "NotFound",
    "Pole",
    "Poles",
    "PolesLayer",
    "ProblemError",
    "RatesLayer",
    "S4dLayer",
    "SampledGate",
    "Seasonal",
    "SigmoidGate",
    "StateSpace",
    "Term",
    "Unattainable",
    "Unavailable",
    "Unresolved",
    "Zero",
]
