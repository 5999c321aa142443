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
from memlaw_client.contract.multivariate import MatrixCoefficients, SharedHeads
from memlaw_client.contract.plots import Picture
from memlaw_client.contract.sweeps import Budgets, Grid, SweepRow, Target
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
from memlaw_client.sweep_methods import SweepResult

__all__ = [
    "AccessDenied",
    "Algebraic",
    "AsyncClient",
    "BatchLine",
    "BatchRow",
    "Budgets",
    "Client",
    "Coefficients",
    "ConnectionFailed",
    "Exponential",
    "Forecaster",
    "Fractional",
    "Grid",
    "Harmonic",
    "Infinite",
    "InvalidRequest",
    "Job",
    "LruLayer",
    "MambaLayer",
    "MatrixCoefficients",
    "MemlawError",
    "Mixture",
    "NoResult",
    "NotFound",
    "Picture",
    "Pole",
    "Poles",
    "PolesLayer",
    "ProblemError",
    "RatesLayer",
    "S4dLayer",
    "SampledGate",
    "Seasonal",
    "SharedHeads",
    "SigmoidGate",
    "StateSpace",
    "SweepResult",
    "SweepRow",
    "Target",
    "Term",
    "Unattainable",
    "Unavailable",
    "Unresolved",
    "Zero",
]
