"""The SDK's methods for several series. A memory is a model from this package, or the same as a dict."""

from collections.abc import Iterable, Mapping
from typing import Any

from memlaw_client.binding import Method
from memlaw_client.calls import call
from memlaw_client.contract import multivariate as wire
from memlaw_client.contract import operations
from memlaw_client.flows import Flow

MemoryLike = wire.MatrixMemory | Mapping[str, Any]
Counts = int | Iterable[int]
# Rows as lists, a numpy array or a pandas frame.
Rows = Iterable[Any]


def _named(series: Rows) -> dict[str, Any]:
    """A frame's columns name its series."""
    names = [str(each)[: wire.LONGEST_NAME] for each in getattr(series, "columns", [])]
    return {"series": series, "names": names or None}


def risk(memory: MemoryLike, candidate: MemoryLike | None = None) -> Flow[wire.MatrixRiskReply]:
    """The excess risk of predicting with the candidate, or with zero, and its two-sided bound."""
    return call(operations.MULTIVARIATE_RISK, memory=memory, candidate=candidate)


def stability(memory: MemoryLike) -> Flow[wire.MatrixStabilityReply]:
    """Whether the autoregression is stable, its transfer norm, and the range of its spectrum."""
    return call(operations.MULTIVARIATE_STABILITY, memory=memory)


def kl(
    memory: MemoryLike, length: Counts | None = None, reference: MemoryLike | None = None
) -> Flow[wire.MatrixKlReply]:
    """The KL divergence of a trajectory from the reference's, by default white noise, in nats."""
    return call(operations.MULTIVARIATE_KL, memory=memory, length=length, reference=reference)


def classes(
    dimension: int,
    heads: int,
    width: int,
    length: int,
    *,
    head_parameters: int | None = None,
    variance: float | None = None,
    envelope: float | None = None,
) -> Flow[wire.ClassesReply]:
    """Parameter counts and risk scales of the unrestricted, low-rank and shared-subspace classes."""
    options = {"head_parameters": head_parameters, "variance": variance, "envelope": envelope}
    return call(
        operations.MULTIVARIATE_CLASSES, dimension=dimension, heads=heads, width=width, length=length, **options
    )


def size(
    memory: MemoryLike,
    heads: Counts | None = None,
    width: Counts | None = None,
    *,
    tolerance: float | None = None,
    shape: wire.HeadShape | None = None,
) -> Flow[wire.SizeReply]:
    """Floors and fitted risks for so many heads and so wide a subspace, or the size that a tolerance needs."""
    return call(operations.MULTIVARIATE_SIZE, memory=memory, heads=heads, width=width, tolerance=tolerance, shape=shape)


def simulate(memory: MemoryLike, length: int, seed: int | None = None) -> Flow[wire.MatrixSimulateReply]:
    """A stationary Gaussian path, with a row for each time."""
    return call(operations.MULTIVARIATE_SIMULATE, memory=memory, length=length, seed=seed)


def fit(
    series: Rows,
    *,
    rates: Iterable[float] | None = None,
    heads: Iterable[wire.Head | Mapping[str, Any]] | None = None,
    learn: int | None = None,
    width: int | None = None,
) -> Flow[wire.FitReply]:
    """A memory with fixed or learned heads, for a row of values at each time."""
    return call(operations.MULTIVARIATE_FIT, **_named(series), rates=rates, heads=heads, learn=learn, width=width)


def forecast(
    memory: MemoryLike,
    series: Rows,
    horizon: int | None = None,
    *,
    level: float | None = None,
    mean: Iterable[float] | None = None,
) -> Flow[wire.MatrixForecastReply]:
    """Forecasts of every series, with intervals."""
    return call(
        operations.MULTIVARIATE_FORECAST, memory=memory, **_named(series), horizon=horizon, level=level, mean=mean
    )


class MultivariateMethods:
    multivariate_risk = Method(risk)
    multivariate_stability = Method(stability)
    multivariate_kl = Method(kl)
    multivariate_classes = Method(classes)
    multivariate_size = Method(size)
    multivariate_simulate = Method(simulate)
    multivariate_fit = Method(fit)
    multivariate_forecast = Method(forecast)
