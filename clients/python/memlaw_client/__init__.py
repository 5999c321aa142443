"""The SDK of the memlaw service."""

from importlib import import_module
from typing import TYPE_CHECKING

from memlaw_client.contract.base import Infinite, Unattainable, Unresolved
from memlaw_client.contract.exports import System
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
    SeasonalArfima,
    SeasonalTerms,
    StateSpace,
    Term,
    Zero,
)
from memlaw_client.contract.layers import LruLayer, Mamba2Layer, MambaLayer, PolesLayer, RatesLayer, S4dLayer
from memlaw_client.contract.model import Model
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
from memlaw_frames import Panel, TimeSeries, panel

if TYPE_CHECKING:
    from memlaw_client.client import AsyncClient, Client
    from memlaw_client.sweep_methods import SweepResult
else:
    # The service and the command need only the contract, and should not wait for the HTTP library.
    _LAZY = {"AsyncClient": "client", "Client": "client", "SweepResult": "sweep_methods"}

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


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
    "Mamba2Layer",
    "MambaLayer",
    "MatrixCoefficients",
    "MemlawError",
    "Mixture",
    "Model",
    "NoResult",
    "NotFound",
    "Panel",
    "Picture",
    "Pole",
    "Poles",
    "PolesLayer",
    "ProblemError",
    "RatesLayer",
    "S4dLayer",
    "SampledGate",
    "Seasonal",
    "SeasonalArfima",
    "SeasonalTerms",
    "SharedHeads",
    "SigmoidGate",
    "StateSpace",
    "SweepResult",
    "SweepRow",
    "System",
    "Target",
    "Term",
    "TimeSeries",
    "Unattainable",
    "Unavailable",
    "Unresolved",
    "Zero",
    "panel",
]
