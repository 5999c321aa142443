"""The SDK's methods for the operations. A law or candidate is a model from this package, or the same as a dict."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from memlaw_client import job_methods
from memlaw_client.binding import Method
from memlaw_client.calls import call
from memlaw_client.contract import operations
from memlaw_client.contract.context import GapReply, PredictorReply
from memlaw_client.contract.forecast import BacktestReply, Forecaster, ForecastReply
from memlaw_client.contract.gate import Gate, GateBoundsReply, GateReply
from memlaw_client.contract.information import (
    EstimationRiskReply,
    FisherHartwigReply,
    FisherReply,
    KlReply,
    LocalLimitReply,
    PoleCuspReply,
)
from memlaw_client.contract.laws import Candidate, Kernel, Law
from memlaw_client.contract.layers import AuditReply, ExportReply, Format, Layer, Precision
from memlaw_client.contract.plan import PlanReply
from memlaw_client.contract.risk import RiskReply
from memlaw_client.contract.series import DifferenceReply, DifferenceState, Estimate, SimulateReply, Transform
from memlaw_client.contract.series import Method as FitMethod
from memlaw_client.contract.stability import FloorReply
from memlaw_client.contract.state import (
    CappedReply,
    CompressReply,
    FiniteContextReply,
    ShortMemoryReply,
    StateBoundsReply,
)
from memlaw_client.flows import Flow
from memlaw_client.multivariate_methods import MultivariateMethods
from memlaw_client.plot_methods import PlotMethods
from memlaw_client.sweep_methods import SweepMethods

LawLike = Law | Mapping[str, Any]
Numbers = float | Iterable[float]
Values = Iterable[float | None]


class Fitting(TypedDict, total=False):
    """How to estimate a law from a series."""

    method: FitMethod
    orders: Iterable[int] | Literal["auto"]
    cycles: int | Literal["auto"]
    bandwidth: int
    transform: Transform | None
    detrend: bool | None
    keep_outliers: bool


class Reporting(Fitting, total=False):
    """For an operation whose reply has an estimate."""

    residuals: bool


def plan(
    law: LawLike | None = None,
    *,
    series: Values | None = None,
    tolerance: float | None = None,
    gain: float | None = None,
    horizon: int | None = None,
    **fitting: Unpack[Reporting],
) -> Flow[PlanReply]:
    """The states, context and stability margin that a tolerance needs, for a law or a series.

    A series is a list, a numpy array or a pandas series, oldest first. NaN marks a missing value.
    """
    return call(operations.PLAN, law=law, series=series, tolerance=tolerance, gain=gain, horizon=horizon, **fitting)


def state_bounds(law: LawLike, modes: Numbers, horizon: int | None = None) -> Flow[StateBoundsReply]:
    """The best kernel with so many real states, its risk, and a risk that no linear recurrence of that size beats."""
    return call(operations.STATE_BOUNDS, law=law, modes=modes, horizon=horizon)


def state_finite_context_bounds(law: LawLike, modes: Numbers) -> Flow[FiniteContextReply]:
    """Bounds for kernels that may also be cut at any context, with the two curves of the paper's Fig. 1(a)."""
    return call(operations.STATE_FINITE_CONTEXT_BOUNDS, law=law, modes=modes)


def state_compress(law: LawLike, context: int, relative_error: float) -> Flow[CompressReply]:
    """The fewest positive modes that follow the kernel to a relative error at every lag up to the context."""
    return call(operations.STATE_COMPRESS, law=law, context=context, relative_error=relative_error)


def state_short_memory(d: Numbers, tolerance: float, variance: float | None = None) -> Flow[ShortMemoryReply]:
    """The states that weak fractional memory needs, beside the construction of Thm. 5."""
    return call(operations.STATE_SHORT_MEMORY, d=d, tolerance=tolerance, variance=variance)


def state_capped(
    law: LawLike, modes: Numbers, contraction: Numbers, gain: float, horizon: int | None = None
) -> Flow[CappedReply]:
    """The best kernel whose decays lie in [0, contraction] and whose |weights| sum to at most the gain."""
    return call(operations.STATE_CAPPED, law=law, modes=modes, contraction=contraction, gain=gain, horizon=horizon)


def state_gate(law: LawLike, gate: Gate | Mapping[str, Any], lags: int | None = None) -> Flow[GateReply]:
    """The first-chaos coefficients and the risk of a recurrence gated by its current input."""
    return call(operations.STATE_GATE, law=law, gate=gate, lags=lags)


def state_gate_bounds(law: LawLike, modes: Numbers) -> Flow[GateBoundsReply]:
    """The least risk of any such gate with so many states."""
    return call(operations.STATE_GATE_BOUNDS, law=law, modes=modes)


def context_gap(law: LawLike, context: Numbers) -> Flow[GapReply]:
    """The excess risk of the best predictor that sees only so many past values."""
    return call(operations.CONTEXT_GAP, law=law, context=context)


def context_predictor(law: LawLike, context: int) -> Flow[PredictorReply]:
    """That predictor's weights, with the partial autocorrelation and the gap of every context up to it."""
    return call(operations.CONTEXT_PREDICTOR, law=law, context=context)


def stability_floor(law: LawLike, contraction: Numbers, gain: float, horizon: int | None = None) -> Flow[FloorReply]:
    """The least risk of a recurrence whose weight on lag j is at most gain·contraction^(j−1)."""
    return call(operations.STABILITY_FLOOR, law=law, contraction=contraction, gain=gain, horizon=horizon)


def information_kl(law: LawLike, length: Numbers, reference: LawLike | None = None) -> Flow[KlReply]:
    """The KL divergence of a block of so many values from the reference, by default white noise, in nats."""
    return call(operations.INFORMATION_KL, law=law, length=length, reference=reference)


def information_fisher_hartwig(law: LawLike, length: Numbers) -> Flow[FisherHartwigReply]:
    """The log-determinant of a block beside its expansion (73), and how far its poles have merged."""
    return call(operations.INFORMATION_FISHER_HARTWIG, law=law, length=length)


def information_local_limit(h: float, length: Numbers) -> Flow[LocalLimitReply]:
    """The KL divergence of fractional noise with d = h/√length from white noise, beside its limit."""
    return call(operations.INFORMATION_LOCAL_LIMIT, h=h, length=length)


def information_fisher(law: LawLike) -> Flow[FisherReply]:
    """The Fisher information of one observation about the law's d and ARMA terms."""
    return call(operations.INFORMATION_FISHER, law=law)


def information_estimation_risk(law: LawLike, length: int, context: Numbers) -> Flow[EstimationRiskReply]:
    """The risk of estimating the law from `length` values and predicting from `context` of them."""
    return call(operations.INFORMATION_ESTIMATION_RISK, law=law, length=length, context=context)


def information_pole_cusp(
    frequency: float, d: float, shift: Numbers, variance: float | None = None
) -> Flow[PoleCuspReply]:
    """The risk of putting a cyclic pole at frequency + shift."""
    return call(operations.INFORMATION_POLE_CUSP, frequency=frequency, d=d, shift=shift, variance=variance)


def risk(
    law: LawLike, candidate: Candidate | Kernel | Mapping[str, Any], context: int | None = None
) -> Flow[RiskReply]:
    """The excess risk of a candidate kernel, cut after `context` lags if that is given."""
    candidate = candidate.as_candidate() if isinstance(candidate, Kernel) else candidate
    return call(operations.RISK, law=law, candidate=candidate, context=context)


def estimate(series: Values, **fitting: Unpack[Reporting]) -> Flow[Estimate]:
    """Whether the series' memory is long, its d with an interval, and the model that fits it."""
    return call(operations.ESTIMATE, series=series, **fitting)


def forecast(
    series: Values | None = None,
    horizon: int | None = None,
    *,
    level: float | None = None,
    law: LawLike | None = None,
    mean: float | None = None,
    streaming: bool | None = None,
    modes: int | None = None,
    forecaster: Forecaster | Mapping[str, Any] | None = None,
    **fitting: Unpack[Reporting],
) -> Flow[ForecastReply]:
    """Forecasts with intervals. With `streaming` the reply has a forecaster, to pass again with new observations."""
    given = {"law": law, "mean": mean, "streaming": streaming, "modes": modes, "forecaster": forecaster}
    return call(operations.FORECAST, series=series, horizon=horizon, level=level, **given, **fitting)


def backtest(
    series: Values,
    horizon: Numbers | None = None,
    *,
    window: int | None = None,
    refit_every: int | None = None,
    modes: int | None = None,
    lags: int | None = None,
    ar_order: int | None = None,
    **fitting: Unpack[Fitting],
) -> Flow[BacktestReply]:
    """Rolling out-of-sample errors of the streaming forecaster, beside five rivals."""
    sizes = {"window": window, "refit_every": refit_every, "modes": modes, "lags": lags, "ar_order": ar_order}
    return call(operations.BACKTEST, series=series, horizon=horizon, **sizes, **fitting)


def difference(
    series: Values,
    d: float,
    *,
    inverse: bool | None = None,
    streaming: bool | None = None,
    state: DifferenceState | Mapping[str, Any] | None = None,
) -> Flow[DifferenceReply]:
    """(1 − B)^d of a series or its exact inverse, with one output for each value."""
    return call(operations.DIFFERENCE, series=series, d=d, inverse=inverse, streaming=streaming, state=state)


def simulate(law: LawLike, length: int, paths: int | None = None, seed: int | None = None) -> Flow[SimulateReply]:
    """Exact Gaussian paths of a law."""
    return call(operations.SIMULATE, law=law, length=length, paths=paths, seed=seed)


def audit(
    law: LawLike, layer: Layer | Mapping[str, Any], *, gain: float | None = None, horizon: int | None = None
) -> Flow[AuditReply]:
    """The least risk of any readout of a trained layer's timescales, beside the optimum of the same size."""
    return call(operations.AUDIT, law=law, layer=layer, gain=gain, horizon=horizon)


def export(
    law: LawLike,
    format: Format,
    *,
    modes: int | None = None,
    kernel: Kernel | Mapping[str, Any] | None = None,
    precision: Precision | None = None,
    step: float | None = None,
    tolerance: float | None = None,
    horizon: int | None = None,
) -> Flow[ExportReply]:
    """A kernel, or the best one with so many modes, as another tool's parameters, with its risk after rounding."""
    options = {"precision": precision, "step": step, "tolerance": tolerance, "horizon": horizon}
    return call(operations.EXPORT, law=law, format=format, modes=modes, kernel=kernel, **options)


class Methods(job_methods.JobMethods, MultivariateMethods, PlotMethods, SweepMethods):
    plan = Method(plan)
    state_bounds = Method(state_bounds)
    state_finite_context_bounds = Method(state_finite_context_bounds)
    state_compress = Method(state_compress)
    state_short_memory = Method(state_short_memory)
    state_capped = Method(state_capped)
    state_gate = Method(state_gate)
    state_gate_bounds = Method(state_gate_bounds)
    context_gap = Method(context_gap)
    context_predictor = Method(context_predictor)
    stability_floor = Method(stability_floor)
    information_kl = Method(information_kl)
    information_fisher_hartwig = Method(information_fisher_hartwig)
    information_local_limit = Method(information_local_limit)
    information_fisher = Method(information_fisher)
    information_estimation_risk = Method(information_estimation_risk)
    information_pole_cusp = Method(information_pole_cusp)
    risk = Method(risk)
    estimate = Method(estimate)
    forecast = Method(forecast)
    backtest = Method(backtest)
    difference = Method(difference)
    simulate = Method(simulate)
    audit = Method(audit)
    export = Method(export)
