"""The excess one-step risk of a candidate kernel."""

import math

import numpy as np

from memlaw.context.gap import zero_memory_risk
from memlaw.errors import InputError, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.state_space import StateSpace
from memlaw.laws.laplace import Laplace, one_signed
from memlaw.laws.law import LONGEST, Law
from memlaw.outcomes import Unresolved, ceiling, scaled, unless_underflowed
from memlaw.risk.error import Candidate, KernelError, is_infinite
from memlaw.risk.frequency_grid import FrequencyGrid
from memlaw.risk.spectral import spectral_risk

# This leaves room for the largest variance.
_LARGEST_RISK = 1e200

# A recurrence that is cut after this many multiplications or fewer is simply run.
_MOST_PRODUCTS = 2_000_000
_LONGEST_RUN = 4096


def excess_risk(law: Law, candidate: Candidate | None, context: int | None = None) -> float | Unresolved:
    """The mean squared error that predicting with `candidate` adds to the best predictor's. It can be infinite.

    A law as the candidate stands for its kernel, and None for predicting zero. With a `context`,
    the candidate's lags beyond it are dropped.
    """
    if context is not None:
        require_whole("context", context, 0, LONGEST)
        context = int(context)
    if candidate is None or context == 0 or candidate.is_zero:
        return 0.0 if law.is_zero else unless_underflowed(zero_memory_risk(law), law.variance)
    if isinstance(candidate, Law) and law.has_kernel_of(candidate) and (context or math.inf) >= law.window.order:
        return 0.0
    return unless_underflowed(scaled(unit_risk(law, candidate, context), law.variance), law.variance)


def unit_risk(law: Law, candidate: Candidate, context: int | None) -> float | Unresolved:
    """The risk at unit variance."""
    if isinstance(candidate, Law):
        if context is None:
            if (closed := law.closed_risk_of(candidate)) is not None:
                return closed
            if is_infinite(law, candidate):
                return math.inf
        elif law.has_kernel_of(candidate) and (rough := law.closed_cut_risk(context)):
            return rough.resolved()
        elif law.has_kernel_of(candidate) and not law.reads_innovations and (mixture := one_signed(law)):
            return _tail_risk(mixture, context)
    if isinstance(candidate, StateSpace) and 0 < (context or 0) <= min(
        _MOST_PRODUCTS // len(candidate) ** 2, _LONGEST_RUN
    ):
        candidate, context = Expansion(candidate.coefficients(context or 0)), None
    with np.errstate(over="ignore", invalid="ignore"):
        risk = spectral_risk(KernelError(law, candidate, context))
    if not ceiling(risk) < _LARGEST_RISK:
        raise InputError("out_of_range", "candidate", "Its risk is beyond the range of doubles.", "Scale it down.")
    return risk


def _tail_risk(law: Laplace, context: int) -> float:
    """Of the law's own kernel, cut. The tail's delay drops out, so nothing oscillates, and nothing cancels."""
    scale = min(1 / (context + 1), law.rate_scales[0])
    grid = FrequencyGrid.of(law, scale)
    tail = law.modes_down_to(scale).after(context)
    return float(np.sum(grid.rows(tail.frequency_response(grid.warped)) ** 2))
