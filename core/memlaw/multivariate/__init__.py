"""Matrix memory: several series that share temporal heads and subspaces (App. F)."""

from memlaw.multivariate.classes import model_classes
from memlaw.multivariate.fit import fit
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.kl import kl_divergence
from memlaw.multivariate.memory import MatrixMemory
from memlaw.multivariate.paths import forecast, simulate
from memlaw.multivariate.risk import excess_risk, stability
from memlaw.multivariate.sizing import Sizing

__all__ = [
    "Heads",
    "MatrixMemory",
    "Sizing",
    "excess_risk",
    "fit",
    "forecast",
    "kl_divergence",
    "model_classes",
    "simulate",
    "stability",
]
