"""What long memory costs: the states, context and stability margin that a forecast risk needs."""

from memlaw.context.budget import ContextBudget
from memlaw.context.gap import best_error, context_gap, context_gaps, leading_order
from memlaw.context.predictor import Predictor, finite_predictor
from memlaw.errors import InputError
from memlaw.forecasting.backtest import Backtest, Score, backtest
from memlaw.forecasting.difference import Differencer, difference
from memlaw.forecasting.forecast import forecast
from memlaw.forecasting.outcome import Forecast
from memlaw.forecasting.streaming import Forecaster
from memlaw.information.cusp import cusp_leading_order, cusp_slope, moved_pole_risk
from memlaw.information.fisher import EstimationRisk, Fisher, estimation_risk, fisher_information, local_divergence
from memlaw.information.fisher_hartwig import Expanded, FisherHartwig
from memlaw.information.kl import Divergence, kl_divergence
from memlaw.kernels.modes import Modes
from memlaw.kernels.path import PathModes
from memlaw.kernels.state_space import StateSpace
from memlaw.laws.algebraic import Algebraic, Mixture, Term
from memlaw.laws.cyclic import Cyclic, Pole, arfima
from memlaw.laws.explicit import Coefficients, Exponential
from memlaw.laws.fractional import Fractional
from memlaw.laws.kinds import as_law
from memlaw.laws.law import Law
from memlaw.laws.seasonal import Seasonal
from memlaw.laws.seasonal_arfima import SeasonalArfima, SeasonalTerms
from memlaw.layers.audit import Audit, audit
from memlaw.layers.checkpoints import Checkpoint, read_checkpoint
from memlaw.layers.distil import distil
from memlaw.layers.export import Export, export
from memlaw.layers.reach import CheckpointAudit, LayerAudit, audit_checkpoint
from memlaw.layers.realise import ExportRow
from memlaw.outcomes import Unresolved
from memlaw.planning import IntervalEnd, Plan, plan
from memlaw.risk.excess import excess_risk, zero_memory_risk
from memlaw.series.diagnostics import Diagnostic
from memlaw.series.estimate import estimate_memory
from memlaw.series.holdout import Check, Loss
from memlaw.series.lookback.window import LookBack, WindowError, look_back
from memlaw.series.model import Member, Model, as_model
from memlaw.series.outliers import Outlier
from memlaw.series.results import Alternative, Break, Cycle, Estimate, Season, Wave
from memlaw.series.seasons.known import Effect, Profile
from memlaw.series.simulate import Paths, simulate
from memlaw.stability.budget import StabilityBudget
from memlaw.stability.capped import Capped, capped_kernel
from memlaw.stability.floor import StabilityFloor, stability_floor
from memlaw.state.constructions.compress import Compression, compress
from memlaw.state.constructions.short_memory import Construction, ShortMemory, short_memory
from memlaw.state.optimal.bounds import StateBounds, state_bounds
from memlaw.state.optimal.budget import StateBudget
from memlaw.state.wider_classes.finite_context import FiniteContextBounds, finite_context_bounds
from memlaw.state.wider_classes.gate import FirstChaos, Gate, first_chaos, gate_bounds
from memlaw.tables.calendar import Calendar
from memlaw.tables.errors import TableError
from memlaw.tables.files import read_panel, read_series, read_table
from memlaw.tables.filters import read_filters
from memlaw_frames import Panel, TimeSeries, panel
from memlaw_frames.windows import common_window

# The name that this law has in the SDK and in requests.
Poles = Cyclic

__all__ = [
    "Algebraic",
    "Alternative",
    "Audit",
    "Backtest",
    "Break",
    "Calendar",
    "Capped",
    "Check",
    "Checkpoint",
    "CheckpointAudit",
    "Coefficients",
    "Compression",
    "Construction",
    "ContextBudget",
    "Cycle",
    "Cyclic",
    "Diagnostic",
    "Differencer",
    "Divergence",
    "Effect",
    "Estimate",
    "EstimationRisk",
    "Expanded",
    "Exponential",
    "Export",
    "ExportRow",
    "FiniteContextBounds",
    "FirstChaos",
    "Fisher",
    "FisherHartwig",
    "Forecast",
    "Forecaster",
    "Fractional",
    "Gate",
    "InputError",
    "IntervalEnd",
    "Law",
    "LayerAudit",
    "LookBack",
    "Loss",
    "Member",
    "Mixture",
    "Model",
    "Modes",
    "Outlier",
    "Panel",
    "PathModes",
    "Paths",
    "Plan",
    "Pole",
    "Poles",
    "Predictor",
    "Profile",
    "Score",
    "Season",
    "Seasonal",
    "SeasonalArfima",
    "SeasonalTerms",
    "ShortMemory",
    "StabilityBudget",
    "StabilityFloor",
    "StateBounds",
    "StateBudget",
    "StateSpace",
    "TableError",
    "Term",
    "TimeSeries",
    "Unresolved",
    "Wave",
    "WindowError",
    "arfima",
    "as_law",
    "as_model",
    "audit",
    "audit_checkpoint",
    "backtest",
    "best_error",
    "capped_kernel",
    "common_window",
    "compress",
    "context_gap",
    "context_gaps",
    "cusp_leading_order",
    "cusp_slope",
    "difference",
    "distil",
    "estimate_memory",
    "estimation_risk",
    "excess_risk",
    "export",
    "finite_context_bounds",
    "finite_predictor",
    "first_chaos",
    "fisher_information",
    "forecast",
    "gate_bounds",
    "kl_divergence",
    "leading_order",
    "local_divergence",
    "look_back",
    "moved_pole_risk",
    "panel",
    "plan",
    "read_checkpoint",
    "read_filters",
    "read_panel",
    "read_series",
    "read_table",
    "short_memory",
    "simulate",
    "stability_floor",
    "state_bounds",
    "zero_memory_risk",
]
