"""What long memory costs: the states, context and stability margin that a forecast risk needs."""

from memlaw.context.gap import context_gap, context_gaps, leading_order, zero_memory_risk
from memlaw.context.predictor import finite_predictor
from memlaw.errors import InputError
from memlaw.forecasting.backtest import backtest
from memlaw.forecasting.difference import Differencer, difference
from memlaw.forecasting.exact import forecast
from memlaw.forecasting.streaming import Forecaster
from memlaw.information.cusp import cusp_slope, moved_pole_risk
from memlaw.information.fisher import estimation_risk, fisher_information, local_divergence
from memlaw.information.fisher_hartwig import FisherHartwig
from memlaw.information.kl import kl_divergence
from memlaw.kernels.modes import Modes
from memlaw.kernels.state_space import StateSpace
from memlaw.laws.algebraic import Algebraic, Mixture, Term
from memlaw.laws.cyclic import Cyclic, Pole, arfima
from memlaw.laws.explicit import Coefficients, Exponential
from memlaw.laws.fractional import Fractional
from memlaw.laws.law import Law
from memlaw.laws.seasonal import Seasonal
from memlaw.layers.audit import audit
from memlaw.layers.export import export
from memlaw.outcomes import Unresolved
from memlaw.planning import IntervalEnd, Plan, plan
from memlaw.risk.excess import excess_risk
from memlaw.series.estimate import estimate_memory
from memlaw.series.holdout import Check, Loss
from memlaw.series.model import Model
from memlaw.series.outliers import Outlier
from memlaw.series.results import Alternative, Break, Cycle, Estimate
from memlaw.series.simulate import simulate
from memlaw.stability.capped import capped_kernel
from memlaw.stability.floor import stability_floor
from memlaw.state.bounds import state_bounds
from memlaw.state.compress import compress
from memlaw.state.finite_context import finite_context_bounds
from memlaw.state.gate import Gate, first_chaos, gate_bounds
from memlaw.state.short_memory import short_memory

__all__ = [
    "Algebraic",
    "Alternative",
    "Break",
    "Check",
    "Coefficients",
    "Cycle",
    "Cyclic",
    "Differencer",
    "Estimate",
    "Exponential",
    "FisherHartwig",
    "Forecaster",
    "Fractional",
    "Gate",
    "InputError",
    "IntervalEnd",
    "Law",
    "Loss",
    "Mixture",
    "Model",
    "Modes",
    "Outlier",
    "Plan",
    "Pole",
    "Seasonal",
    "StateSpace",
    "Term",
    "Unresolved",
    "arfima",
    "audit",
    "backtest",
    "capped_kernel",
    "compress",
    "context_gap",
    "context_gaps",
    "cusp_slope",
    "difference",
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
    "moved_pole_risk",
    "plan",
    "short_memory",
    "simulate",
    "stability_floor",
    "state_bounds",
    "zero_memory_risk",
]
