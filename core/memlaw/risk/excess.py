"""The excess risk of a candidate kernel."""

import math
from collections.abc import Callable

import numpy as np

from memlaw.errors import InputError, inside, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.path import PathModes
from memlaw.kernels.state_space import StateSpace
from memlaw.laws.ahead import ahead, ahead_of_kernel
from memlaw.laws.algebraic import Algebraic
from memlaw.laws.kinds import LawLike, as_comparable, as_kernel, as_law, fields_of
from memlaw.laws.laplace import one_signed
from memlaw.laws.law import LONGEST, Law, require_finite_energy
from memlaw.outcomes import Unresolved, ceiling, scaled, unless_rounded_away, unless_underflowed
from memlaw.prediction.lead import Predict
from memlaw.risk.error import Candidate, KernelError, is_infinite
from memlaw.risk.lag_sum import LONGEST_SHORT, finite_lags, lag_risk
from memlaw.risk.rows import Cuts, path_risk
from memlaw.risk.spectral import spectral_risk

_LARGEST_RISK = 1e200  # leaves room for the largest variance

_OF_MODES = "weights", "rates", "frequencies", "phases"
_OTHER_CANDIDATES: dict[str, Callable[..., Candidate | None]] = {
    "zero": lambda: None,
    "harmonic": lambda d: Algebraic(1, d),
    "state_space": StateSpace,
}


def excess_risk(
    law: LawLike,
    candidate: Candidate | LawLike | None,
    context: int | None = None,
    *,
    lead: int = 1,
    predict: Predict = "value",
) -> float | Unresolved:
    """The mean squared error that forecasting with a given kernel adds to the best predictor's.

    For the law's kernel a and the candidate b it is E[(Σ (a_j − b_j)·input_(t−j))²], the spectral integral (2).
    Thm. 2 and Prop. 17 are about a wrong kernel, and Thm. 19 about a wrong d.

    Parameters
    ----------
    law : Law
        The true memory.
    candidate : Modes, StateSpace, Law, dict or None
        The kernel to forecast with. A law stands for its kernel, and None for predicting zero. Further ahead, a
        law stands for its own best forecast, while modes, a state space and any coefficients but the law's own are the
        forecast itself. For a path those must be `PathModes`.
    context : int, optional
        Drop the candidate's lags beyond this one.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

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
    given = as_law(law)
    law, candidate = ahead(given, lead, predict), _as_candidate(candidate, given)
    if (
        isinstance(candidate, Law)
        and lead > 1
        and (candidate.is_process or candidate.mixture or given.has_kernel_of(candidate))
    ):
        candidate = ahead_of_kernel(candidate, law.reads_innovations, int(lead), predict, law.differences)
    elif candidate is not None and not candidate.is_zero:
        _check_readouts(candidate, len(law.lead) if law.lead.is_path else 1)
    require_finite_energy(law)
    if context is not None:
        require_whole("context", context, 0, LONGEST)
        context = int(context)
    if candidate is None or context == 0 or candidate.is_zero:
        return 0.0 if law.is_zero else unless_underflowed(zero_memory_risk(law), law.variance)
    if isinstance(candidate, Law) and law.has_kernel_of(candidate) and (context or math.inf) >= law.window.order:
        return 0.0
    return unless_underflowed(scaled(unit_risk(law, candidate, context), law.variance), law.variance)


def _check_readouts(candidate: Candidate, needed: int) -> None:
    if (count := len(getattr(candidate, "readouts", [0]))) != needed:
        cause = f"This forecast needs weights for {needed:,} of its leads, and the kernel has them for {count:,}."
        remedy = "Give a law, or the kernel of a plan for the same lead and kind of prediction."
        raise InputError("shape_mismatch", "candidate", cause, remedy)


def zero_memory_risk(
    law: LawLike, horizon: int | None = None, *, lead: int = 1, predict: Predict = "value"
) -> float | Unresolved:
    """What ignoring the past costs: the excess mean squared error of always predicting zero.

    It is the variance of the series minus that of its innovations. Any larger tolerance needs no memory (Prop. 26).

    Parameters
    ----------
    law : Law
        The memory.
    horizon : int, optional
        Give σ²·Σ a_j² over the lags up to this one. That is a risk only if the law reads innovations.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

    Returns
    -------
    float or Unresolved

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.zero_memory_risk(memlaw.Fractional(0.3)), 4)
    0.3165
    """
    law = ahead(law, lead, predict)
    if horizon is None:
        return law.flagged_gap(0, law.window.gap(0))
    require_whole("horizon", horizon, 1, LONGEST)
    return law.energy_between(0, int(horizon)).resolved(law.variance)


def _as_candidate(candidate: Candidate | LawLike | None, law: Law) -> Candidate | None:
    if candidate is None or isinstance(candidate, Modes | Expansion | StateSpace):
        return candidate
    fields = {} if isinstance(candidate, Law) else fields_of(candidate, "candidate")
    if build := _OTHER_CANDIDATES.get(fields.pop("kind", "")):
        with inside("candidate"):
            return build(**fields)
    if "path_weights" in fields:
        readouts = fields.pop("path_weights"), fields.pop("path_phases", ())
        with inside("candidate"):
            return PathModes.with_readouts(Modes.of(*(fields.get(name, ()) for name in _OF_MODES)), *readouts)
    return as_comparable(as_kernel(candidate, "candidate"), law, "candidate")


def unit_risk(law: Law, candidate: Candidate, context: int | None) -> float | Unresolved:
    """The risk at unit variance."""
    if context == 0:
        return scaled(zero_memory_risk(law), 1 / law.variance)
    if isinstance(candidate, Law):
        if context is None:
            if (closed := law.closed_risk_of(candidate)) is not None:
                return closed
            if is_infinite(law, candidate):
                return math.inf
        elif law.has_kernel_of(candidate) and (cut_risk := law.closed_cut_risk(context)):
            return cut_risk.resolved(share=law.trusted_share)
        elif law.has_kernel_of(candidate) and (seasons := law.by_season(context)):
            return sum(share * ceiling(unit_risk(each, each, cycles)) for share, each, cycles in seasons)
        elif law.has_kernel_of(candidate) and (one_signed(law.one_step) or law.lead.is_path):
            return Cuts(law, context, context).risk(context)
    if law.lead.is_path:
        assert isinstance(candidate, Law | PathModes)
        return path_risk(law, candidate, context)
    is_long = context is None and law.degree > LONGEST_SHORT
    if is_long and isinstance(candidate, Modes) and (lags := finite_lags(law)) is not None:
        return unless_rounded_away(*lag_risk(lags, candidate, None)[:2])
    if isinstance(candidate, StateSpace) and context and context <= candidate.longest_run:
        candidate, context = Expansion(candidate.coefficients(context)), None
    with np.errstate(over="ignore", invalid="ignore"):
        risk = spectral_risk(KernelError(law, candidate, context))
    if not ceiling(risk) < _LARGEST_RISK:
        raise InputError("out_of_range", "candidate", "Its risk is beyond the range of doubles.", "Scale it down.")
    return risk
