"""The excess one-step risk of a candidate kernel."""

import math
from collections.abc import Callable

import numpy as np

from memlaw.errors import InputError, inside, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.state_space import StateSpace
from memlaw.laws.algebraic import Algebraic
from memlaw.laws.kinds import LawLike, as_comparable, as_kernel, as_law, fields_of
from memlaw.laws.laplace import Laplace, one_signed
from memlaw.laws.law import LONGEST, Law
from memlaw.outcomes import Unresolved, ceiling, scaled, unless_underflowed
from memlaw.risk.error import Candidate, KernelError, is_infinite
from memlaw.risk.frequency_grid import FrequencyGrid
from memlaw.risk.spectral import spectral_risk

_LARGEST_RISK = 1e200  # leaves room for the largest variance

_OTHER_CANDIDATES: dict[str, Callable[..., Candidate | None]] = {
    "zero": lambda: None,
    "harmonic": lambda d: Algebraic(1, d),
    "state_space": StateSpace,
}


def excess_risk(law: LawLike, candidate: Candidate | LawLike | None, context: int | None = None) -> float | Unresolved:
    """The mean squared error that forecasting with a given kernel adds to the best predictor's.

    For the law's kernel a and the candidate b it is E[(Σ (a_j − b_j)·input_(t−j))²], the spectral integral (2).
    Thm. 2 and Prop. 17 are about a wrong kernel, and Thm. 19 about a wrong d.

    Parameters
    ----------
    law : Law
        The true memory.
    candidate : Modes, StateSpace, Law, dict or None
        The kernel to forecast with. A law stands for its kernel, and None for predicting zero.
    context : int, optional
        Drop the candidate's lags beyond this one.

    Returns
    -------
    float or Unresolved
        It is infinite if an uncut candidate's d is ½ or more below the law's.

    Examples
    --------
    >>> import memlaw
    >>> law = memlaw.Fractional(0.3)
    >>> round(memlaw.excess_risk(law, memlaw.Fractional(0.2)), 5)
    0.01949
    >>> round(memlaw.excess_risk(law, law, context=100), 5)
    0.00131
    """
    law = as_law(law)
    candidate = _as_candidate(candidate, law)
    if context is not None:
        require_whole("context", context, 0, LONGEST)
        context = int(context)
    if candidate is None or context == 0 or candidate.is_zero:
        return 0.0 if law.is_zero else unless_underflowed(zero_memory_risk(law), law.variance)
    if isinstance(candidate, Law) and law.has_kernel_of(candidate) and (context or math.inf) >= law.window.order:
        return 0.0
    return unless_underflowed(scaled(unit_risk(law, candidate, context), law.variance), law.variance)


def zero_memory_risk(law: LawLike, horizon: int | None = None) -> float | Unresolved:
    """What ignoring the past costs: the excess mean squared error of always predicting zero.

    It is the variance of the series minus that of its innovations. Any larger tolerance needs no memory (Prop. 26).

    Parameters
    ----------
    law : Law
        The memory.
    horizon : int, optional
        Give σ²·Σ a_j² over the lags up to this one. That is a risk only if the law reads innovations.

    Returns
    -------
    float or Unresolved

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.zero_memory_risk(memlaw.Fractional(0.3)), 4)
    0.3165
    """
    law = as_law(law)
    return law.energy_between(0, horizon).resolved(law.variance) if horizon else law.flagged_gap(0, law.window.gap(0))


def _as_candidate(candidate: Candidate | LawLike | None, law: Law) -> Candidate | None:
    if candidate is None or isinstance(candidate, Modes | Expansion | StateSpace):
        return candidate
    fields = {} if isinstance(candidate, Law) else fields_of(candidate, "candidate")
    if build := _OTHER_CANDIDATES.get(fields.pop("kind", "")):
        with inside("candidate"):
            return build(**fields)
    return as_comparable(as_kernel(candidate, "candidate"), law, "candidate")


def unit_risk(law: Law, candidate: Candidate, context: int | None) -> float | Unresolved:
    """The risk at unit variance."""
    if isinstance(candidate, Law):
        if context is None:
            if (closed := law.closed_risk_of(candidate)) is not None:
                return closed
            if is_infinite(law, candidate):
                return math.inf
        elif law.has_kernel_of(candidate) and (cut_risk := law.closed_cut_risk(context)):
            return cut_risk.resolved(share=law.trusted_share)
        elif law.has_kernel_of(candidate) and (mixture := one_signed(law)):
            return _tail_risk(mixture, context)
    if isinstance(candidate, StateSpace) and context and context <= candidate.longest_run:
        candidate, context = Expansion(candidate.coefficients(context)), None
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
