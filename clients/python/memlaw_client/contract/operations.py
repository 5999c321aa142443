"""The table of operations. Each entry is the SDK's typed method, and gives the route, the command and the job."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol, TypedDict, Unpack

from memlaw_client.contract import context as contexts
from memlaw_client.contract import exports, information, laws, layers, stability, state
from memlaw_client.contract import forecast as forecasts
from memlaw_client.contract import gate as gates
from memlaw_client.contract import model as models
from memlaw_client.contract import multivariate as matrices
from memlaw_client.contract import series as univariate
from memlaw_client.contract.base import Predict
from memlaw_client.contract.operation import OPERATIONS, operation
from memlaw_client.contract.plan import PlanReply, PlanRequest
from memlaw_client.contract.risk import RiskReply, RiskRequest
from memlaw_frames import TimeSeries

__all__ = ["OPERATIONS", "Operations"]


class LibraryLaw(Protocol):
    """A law of the library, which the SDK does not import."""

    kind: str

    def to_dict(self) -> dict[str, Any]: ...


class LibraryModel(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


Fields = Mapping[str, Any]
LawLike = laws.Law | LibraryLaw | Fields
MemoryLike = matrices.MatrixMemory | Fields
Numbers = float | Iterable[float]
# A list, an array, or a series or frame of pandas or polars. NaN marks a missing value. A panel gives a `Panel` of
# replies, and a forecast of a frame gives a frame.
Values = Iterable[Any] | TimeSeries
ModelLike = models.Model | Fields | LibraryModel
# Rows as lists, a numpy array or a pandas frame.
Rows = Iterable[Any]


class Fitting(TypedDict, total=False):
    """How to estimate a law from a series."""

    times: Iterable[Any]
    periods: Iterable[float]
    regressors: Any
    method: univariate.Method
    orders: Iterable[int] | Literal["auto"]
    cycles: int | Literal["auto"]
    bandwidth: int
    transform: models.Transform | None
    detrend: bool | None
    keep_outliers: bool


class Reporting(Fitting, total=False):
    """For an operation whose reply has an estimate."""

    residuals: bool


class Forecasting(TypedDict, total=False):
    """The forecast that a request is about."""

    lead: int
    predict: Predict


class Operations:
    @operation("plan", PlanRequest)
    def plan(
        self,
        law: LawLike | None = None,
        *,
        series: Values | None = None,
        model: ModelLike | None = None,
        tolerance: float | None = None,
        gain: float | None = None,
        horizon: int | None = None,
        lead: int | None = None,
        predict: Predict | None = None,
        relative_tolerance: float | None = None,
        **fitting: Unpack[Reporting],
    ) -> PlanReply:
        """The states, context and stability margin that a tolerance needs."""

    @operation("state/bounds", state.StateBoundsRequest)
    def state_bounds(
        self, law: LawLike, modes: Numbers, horizon: int | None = None, **ahead: Unpack[Forecasting]
    ) -> state.StateBoundsReply:
        """The best kernel with so many states, and a lower bound."""

    @operation("state/finite-context-bounds", state.FiniteContextRequest)
    def state_finite_context_bounds(self, law: LawLike, modes: Numbers) -> state.FiniteContextReply:
        """Bounds for kernels that may be cut at any context."""

    @operation("state/compress", state.CompressRequest)
    def state_compress(
        self,
        law: LawLike,
        context: int,
        relative_error: float,
        between_lags: bool | None = None,
        keep_mass: state.KeptMass | None = None,
    ) -> state.CompressReply:
        """The fewest modes that meet a relative error over a context."""

    @operation("state/short-memory", state.ShortMemoryRequest)
    def state_short_memory(self, d: Numbers, tolerance: float, variance: float | None = None) -> state.ShortMemoryReply:
        """The states that weak fractional memory needs."""

    @operation("state/capped", state.CappedRequest)
    def state_capped(
        self, law: LawLike, modes: Numbers, contraction: Numbers, gain: float, horizon: int | None = None
    ) -> state.CappedReply:
        """The best kernel under a cap on contraction and gain."""

    @operation("state/gate", gates.GateRequest)
    def state_gate(self, law: LawLike, gate: gates.Gate | Fields, lags: int | None = None) -> gates.GateReply:
        """The first-chaos coefficients and risk of a gated recurrence."""

    @operation("state/gate-bounds", gates.GateBoundsRequest)
    def state_gate_bounds(self, law: LawLike, modes: Numbers) -> gates.GateBoundsReply:
        """The least risk of a gated recurrence with so many states."""

    @operation("context/gap", contexts.GapRequest)
    def context_gap(self, law: LawLike, context: Numbers, **ahead: Unpack[Forecasting]) -> contexts.GapReply:
        """The excess risk of seeing only so many past values."""

    @operation("context/predictor", contexts.PredictorRequest)
    def context_predictor(self, law: LawLike, context: int, **ahead: Unpack[Forecasting]) -> contexts.PredictorReply:
        """The best finite-past predictor, with all shorter gaps."""

    @operation("stability/floor", stability.FloorRequest)
    def stability_floor(
        self, law: LawLike, contraction: Numbers, gain: float, horizon: int | None = None, **ahead: Unpack[Forecasting]
    ) -> stability.FloorReply:
        """The least risk of a recurrence with a given contraction."""

    @operation("information/kl", information.KlRequest)
    def information_kl(self, law: LawLike, length: Numbers, reference: LawLike | None = None) -> information.KlReply:
        """The KL divergence of a block from another law's."""

    @operation("information/fisher-hartwig", information.FisherHartwigRequest)
    def information_fisher_hartwig(self, law: LawLike, length: Numbers) -> information.FisherHartwigReply:
        """A block's log-determinant beside its expansion."""

    @operation("information/local-limit", information.LocalLimitRequest)
    def information_local_limit(self, h: float, length: Numbers) -> information.LocalLimitReply:
        """The KL at d = h/√T beside its limit."""

    @operation("information/fisher", information.FisherRequest)
    def information_fisher(self, law: LawLike) -> information.FisherReply:
        """The Fisher information about d and the ARMA terms."""

    @operation("information/estimation-risk", information.EstimationRiskRequest)
    def information_estimation_risk(
        self, law: LawLike, length: int, context: Numbers
    ) -> information.EstimationRiskReply:
        """The joint cost of estimation and a finite context."""

    @operation("information/pole-cusp", information.PoleCuspRequest)
    def information_pole_cusp(
        self, frequency: float, d: float, shift: Numbers, variance: float | None = None
    ) -> information.PoleCuspReply:
        """The risk of misplacing a cyclic pole."""

    @operation("risk", RiskRequest)
    def risk(
        self,
        law: LawLike,
        candidate: laws.Candidate | LibraryLaw | laws.Kernel | Fields,
        context: int | None = None,
        **ahead: Unpack[Forecasting],
    ) -> RiskReply:
        """The excess risk of a candidate kernel."""

    @operation("estimate", univariate.EstimateRequest)
    def estimate(self, series: Values, **fitting: Unpack[Reporting]) -> univariate.Estimate:
        """The memory of a series, with its uncertainty."""

    @operation("forecast", forecasts.ForecastRequest)
    def forecast(
        self,
        series: Values | None = None,
        horizon: int | None = None,
        *,
        level: float | None = None,
        model: ModelLike | None = None,
        law: LawLike | None = None,
        mean: float | None = None,
        streaming: bool | None = None,
        modes: int | None = None,
        forecaster: forecasts.Forecaster | Fields | None = None,
        **fitting: Unpack[Reporting],
    ) -> forecasts.ForecastReply:
        """Forecasts with intervals, exact or streaming."""

    @operation("backtest", forecasts.BacktestRequest)
    def backtest(
        self,
        series: Values,
        horizon: Numbers | None = None,
        *,
        window: int | None = None,
        refit_every: int | None = None,
        modes: int | None = None,
        lags: int | None = None,
        ar_order: int | None = None,
        level: float | None = None,
        **fitting: Unpack[Fitting],
    ) -> forecasts.BacktestReply:
        """Out-of-sample errors beside the usual rivals."""

    @operation("difference", univariate.DifferenceRequest)
    def difference(
        self,
        series: Values,
        d: float,
        *,
        inverse: bool | None = None,
        streaming: bool | None = None,
        state: univariate.DifferenceState | Fields | None = None,
    ) -> univariate.DifferenceReply:
        """A fractional difference, or its inverse."""

    @operation("simulate", univariate.SimulateRequest)
    def simulate(
        self, law: LawLike, length: int, paths: int | None = None, seed: int | None = None
    ) -> univariate.SimulateReply:
        """Exact Gaussian paths of a law."""

    @operation("audit", layers.AuditRequest)
    def audit(
        self,
        law: LawLike | None = None,
        layer: layers.Layer | Fields | None = None,
        *,
        layers: Mapping[str, layers.Layer | Fields] | None = None,
        gain: float | None = None,
        horizon: int | None = None,
    ) -> layers.AuditReply:
        """How far back trained layers reach, and what their timescales can do for a law."""

    @operation("export", exports.ExportRequest)
    def export(
        self,
        law: LawLike | None = None,
        format: exports.Format | None = None,
        *,
        filters: Rows | None = None,
        system: exports.System | Fields | None = None,
        filters_in: exports.FiltersIn | None = None,
        modes: int | None = None,
        kernel: laws.Kernel | Fields | None = None,
        channels: int | None = None,
        relative_tolerance: float | None = None,
        precision: exports.Precision | None = None,
        step: float | None = None,
        tolerance: float | None = None,
        horizon: int | None = None,
    ) -> exports.ExportReply:
        """A law's kernel, or distilled filters, as a layer of S4D, Mamba, an LRU or scipy."""

    @operation("multivariate/risk", matrices.MatrixRiskRequest)
    def multivariate_risk(self, memory: MemoryLike, candidate: MemoryLike | None = None) -> matrices.MatrixRiskReply:
        """The excess risk of one matrix memory under another."""

    @operation("multivariate/stability", matrices.MemoryRequest)
    def multivariate_stability(self, memory: MemoryLike) -> matrices.MatrixStabilityReply:
        """Whether a vector autoregression is stable, and by how much."""

    @operation("multivariate/kl", matrices.MatrixKlRequest)
    def multivariate_kl(
        self, memory: MemoryLike, length: Numbers | None = None, reference: MemoryLike | None = None
    ) -> matrices.MatrixKlReply:
        """The KL divergence between the trajectories of two memories."""

    @operation("multivariate/classes", matrices.ClassesRequest)
    def multivariate_classes(
        self,
        dimension: int,
        heads: int,
        width: int,
        length: int,
        *,
        head_parameters: int | None = None,
        variance: float | None = None,
        envelope: float | None = None,
        context: int | None = None,
    ) -> matrices.ClassesReply:
        """Parameter counts and risk scales of the three model classes."""

    @operation("multivariate/size", matrices.SizeRequest)
    def multivariate_size(
        self,
        memory: MemoryLike,
        heads: Numbers | None = None,
        width: Numbers | None = None,
        *,
        tolerance: float | None = None,
        shape: matrices.HeadShape | None = None,
    ) -> matrices.SizeReply:
        """The heads and the width that a coefficient tensor needs."""

    @operation("multivariate/simulate", matrices.MatrixSimulateRequest)
    def multivariate_simulate(
        self, memory: MemoryLike, length: int, seed: int | None = None
    ) -> matrices.MatrixSimulateReply:
        """A stationary Gaussian path of several series."""

    @operation("multivariate/fit", matrices.FitRequest)
    def multivariate_fit(
        self,
        series: Rows,
        *,
        rates: Iterable[float] | None = None,
        heads: Iterable[matrices.Head | LibraryLaw | Fields] | None = None,
        learn: int | None = None,
        width: int | None = None,
    ) -> matrices.FitReply:
        """A memory with shared heads, fitted to several series."""

    @operation("multivariate/forecast", matrices.MatrixForecastRequest)
    def multivariate_forecast(
        self,
        memory: MemoryLike,
        series: Rows,
        horizon: int | None = None,
        *,
        level: float | None = None,
        mean: Iterable[float] | None = None,
    ) -> matrices.MatrixForecastReply:
        """Forecasts of several series, with intervals."""
