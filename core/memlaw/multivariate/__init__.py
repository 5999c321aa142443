"""Matrix memory: several series that share temporal heads and subspaces (App. F)."""

from memlaw.multivariate.classes import ModelClass, model_classes
from memlaw.multivariate.conditioning import Conditioning
from memlaw.multivariate.fit import Fit, fit
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.kl import Divergence, kl_divergence
from memlaw.multivariate.memory import MatrixMemory
from memlaw.multivariate.paths import Forecast, forecast, simulate
from memlaw.multivariate.regression import Factors
from memlaw.multivariate.risk import Risk, Stability, excess_risk, stability
from memlaw.multivariate.sizing import Size, Sizing

__all__ = [
    "Conditioning",
    "Divergence",
    "Factors",
    "Fit",
    "Forecast",
    "Heads",
    "MatrixMemory",
    "ModelClass",
    "Risk",
    "Size",
    "Sizing",
    "Stability",
    "excess_risk",
    "fit",
    "forecast",
    "kl_divergence",
    "model_classes",
    "simulate",
    "stability",
]
