"""The list of operations. Routes, OpenAPI entries and commands are derived from it."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from memlaw_client.contract import (
    context,
    forecast,
    gate,
    information,
    layers,
    multivariate,
    plan,
    risk,
    series,
    stability,
    state,
)
from memlaw_client.contract.base import Reply, Request

Q = TypeVar("Q", bound=Request)
R = TypeVar("R", bound=Reply)


@dataclass(frozen=True)
class Operation(Generic[Q, R]):
    name: str
    request: type[Q]
    reply: type[R]
    summary: str

    @property
    def path(self) -> str:
        return f"/v1/{self.name}"


PLAN = Operation(
    "plan", plan.PlanRequest, plan.PlanReply, "The states, context and stability margin that a tolerance needs."
)
STATE_BOUNDS = Operation(
    "state/bounds",
    state.StateBoundsRequest,
    state.StateBoundsReply,
    "The best kernel with so many states, and a lower bound.",
)
STATE_FINITE_CONTEXT_BOUNDS = Operation(
    "state/finite-context-bounds",
    state.FiniteContextRequest,
    state.FiniteContextReply,
    "Bounds for kernels that may be cut at any context.",
)
STATE_COMPRESS = Operation(
    "state/compress",
    state.CompressRequest,
    state.CompressReply,
    "The fewest modes that meet a relative error over a context.",
)
STATE_SHORT_MEMORY = Operation(
    "state/short-memory",
    state.ShortMemoryRequest,
    state.ShortMemoryReply,
    "The states that weak fractional memory needs.",
)
STATE_CAPPED = Operation(
    "state/capped", state.CappedRequest, state.CappedReply, "The best kernel under a cap on contraction and gain."
)
STATE_GATE = Operation(
    "state/gate", gate.GateRequest, gate.GateReply, "The first-chaos coefficients and risk of a gated recurrence."
)
STATE_GATE_BOUNDS = Operation(
    "state/gate-bounds",
    gate.GateBoundsRequest,
    gate.GateBoundsReply,
    "The least risk of a gated recurrence with so many states.",
)
CONTEXT_GAP = Operation(
    "context/gap", context.GapRequest, context.GapReply, "The excess risk of seeing only so many past values."
)
CONTEXT_PREDICTOR = Operation(
    "context/predictor",
    context.PredictorRequest,
    context.PredictorReply,
    "The best finite-past predictor, with all shorter gaps.",
)
STABILITY_FLOOR = Operation(
    "stability/floor",
    stability.FloorRequest,
    stability.FloorReply,
    "The least risk of a recurrence with a given contraction.",
)
INFORMATION_KL = Operation(
    "information/kl", information.KlRequest, information.KlReply, "The KL divergence of a block from another law's."
)
INFORMATION_FISHER_HARTWIG = Operation(
    "information/fisher-hartwig",
    information.FisherHartwigRequest,
    information.FisherHartwigReply,
    "A block's log-determinant beside its expansion.",
)
INFORMATION_LOCAL_LIMIT = Operation(
    "information/local-limit",
    information.LocalLimitRequest,
    information.LocalLimitReply,
    "The KL at d = h/√T beside its limit.",
)
INFORMATION_FISHER = Operation(
    "information/fisher",
    information.FisherRequest,
    information.FisherReply,
    "The Fisher information about d and the ARMA terms.",
)
INFORMATION_ESTIMATION_RISK = Operation(
    "information/estimation-risk",
    information.EstimationRiskRequest,
    information.EstimationRiskReply,
    "The joint cost of estimation and a finite context.",
)
INFORMATION_POLE_CUSP = Operation(
    "information/pole-cusp",
    information.PoleCuspRequest,
    information.PoleCuspReply,
    "The risk of misplacing a cyclic pole.",
)
RISK = Operation("risk", risk.RiskRequest, risk.RiskReply, "The excess risk of a candidate kernel.")
ESTIMATE = Operation(
    "estimate", series.EstimateRequest, series.Estimate, "The memory of a series, with its uncertainty."
)
FORECAST = Operation(
    "forecast", forecast.ForecastRequest, forecast.ForecastReply, "Forecasts with intervals, exact or streaming."
)
BACKTEST = Operation(
    "backtest", forecast.BacktestRequest, forecast.BacktestReply, "Out-of-sample errors beside the usual rivals."
)
DIFFERENCE = Operation(
    "difference", series.DifferenceRequest, series.DifferenceReply, "A fractional difference, or its inverse."
)
SIMULATE = Operation("simulate", series.SimulateRequest, series.SimulateReply, "Exact Gaussian paths of a law.")
AUDIT = Operation("audit", layers.AuditRequest, layers.AuditReply, "What a trained layer's timescales can reach.")
EXPORT = Operation(
    "export", layers.ExportRequest, layers.ExportReply, "A kernel as the parameters of scipy, S4D, Mamba or an LRU."
)
MULTIVARIATE_RISK = Operation(
    "multivariate/risk",
    multivariate.MatrixRiskRequest,
    multivariate.MatrixRiskReply,
    "The excess risk of one matrix memory under another.",
)
MULTIVARIATE_STABILITY = Operation(
    "multivariate/stability",
    multivariate.MemoryRequest,
    multivariate.MatrixStabilityReply,
    "Whether a vector autoregression is stable, and by how much.",
)
MULTIVARIATE_KL = Operation(
    "multivariate/kl",
    multivariate.MatrixKlRequest,
    multivariate.MatrixKlReply,
    "The KL divergence between the trajectories of two memories.",
)
MULTIVARIATE_CLASSES = Operation(
    "multivariate/classes",
    multivariate.ClassesRequest,
    multivariate.ClassesReply,
    "Parameter counts and risk scales of the three model classes.",
)
MULTIVARIATE_SIZE = Operation(
    "multivariate/size",
    multivariate.SizeRequest,
    multivariate.SizeReply,
    "The heads and the width that a coefficient tensor needs.",
)
MULTIVARIATE_SIMULATE = Operation(
    "multivariate/simulate",
    multivariate.MatrixSimulateRequest,
    multivariate.MatrixSimulateReply,
    "A stationary Gaussian path of several series.",
)
MULTIVARIATE_FIT = Operation(
    "multivariate/fit",
    multivariate.FitRequest,
    multivariate.FitReply,
    "A memory with shared heads, fitted to several series.",
)
MULTIVARIATE_FORECAST = Operation(
    "multivariate/forecast",
    multivariate.MatrixForecastRequest,
    multivariate.MatrixForecastReply,
    "Forecasts of several series, with intervals.",
)

OPERATIONS: dict[str, Operation[Any, Any]] = {
    each.name: each for each in list(globals().values()) if isinstance(each, Operation)
}
