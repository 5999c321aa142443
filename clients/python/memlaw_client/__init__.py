"""The SDK of the memlaw service."""

from memlaw_client.client import AsyncClient, Client
from memlaw_client.contract.base import Infinite, Unattainable, Unresolved
from memlaw_client.contract.jobs import BatchLine, BatchRow, Job
from memlaw_client.contract.laws import Algebraic, Exponential, Fractional, Harmonic, StateSpace, Zero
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
    "ConnectionFailed",
    "Exponential",
    "Fractional",
    "Harmonic",
    "Infinite",
    "InvalidRequest",
    "Job",
    "MemlawError",
    "NoResult",
    "NotFound",
    "ProblemError",
    "StateSpace",
    "Unattainable",
    "Unavailable",
    "Unresolved",
    "Zero",
]
