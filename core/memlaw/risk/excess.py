"""The excess one-step risk of a candidate kernel."""

import numpy as np

from memlaw.context.cut import unit_cut_curve
from memlaw.context.gap import zero_memory_risk
from memlaw.errors import InputError, require_whole
from memlaw.laws.law import LONGEST, Law
from memlaw.outcomes import Unresolved, ceiling, scaled, unless_underflowed
from memlaw.risk.error import Candidate
from memlaw.risk.spectral import spectral_risk

# This leaves room for the largest variance.
_LARGEST_RISK = 1e200


def excess_risk(law: Law, candidate: Candidate | None, context: int | None = None) -> float | Unresolved:
    """The mean squared error that predicting with `candidate` adds to the best predictor's. It can be infinite.

    A law as the candidate stands for its kernel, and None for predicting zero. With a `context`,
    the candidate's lags beyond it are dropped.
    """
    if context is not None:
        require_whole("context", context, 0, LONGEST)
    if candidate is None or context == 0 or candidate.is_zero:
        return 0.0 if law.is_zero else unless_underflowed(zero_memory_risk(law), law.variance)
    if context is None and isinstance(candidate, Law) and law.has_kernel_of(candidate):
        return 0.0
    risk = _unit_risk(law, candidate, context)
    if isinstance(risk, Unresolved):
        return scaled(risk, law.variance)
    return unless_underflowed(law.variance * risk, law.variance)


def _unit_risk(law: Law, candidate: Candidate, context: int | None) -> float | Unresolved:
    if isinstance(candidate, Law):
        if context is not None and law.has_kernel_of(candidate):
            return unit_cut_curve(law, context)(context)
        if context is None and (closed := law.closed_risk_of(candidate)) is not None:
            return closed
    with np.errstate(over="ignore", invalid="ignore"):
        risk = spectral_risk(law, candidate, context)
    if not ceiling(risk) < _LARGEST_RISK:
        raise InputError("out_of_range", "candidate", "Its risk is beyond the range of doubles.", "Scale it down.")
    return risk
