"""How much context a tolerance needs."""

import math
from collections.abc import Callable
from functools import cache

from memlaw.errors import InputError
from memlaw.laws.law import Law
from memlaw.numerics.search import first_at_or_below
from memlaw.outcomes import Unresolved, ceiling, scaled
from memlaw.printing import Result
from memlaw.risk.excess import unit_risk, zero_memory_risk
from memlaw.risk.rows import FULL_DEPTH, Cuts

_FARTHEST = 1e90  # a tolerance that needs a longer context is refused
_CUT_SPAN = 8  # one set of nodes serves the cuts up to this factor beyond the best window


class ContextBudget(Result):
    """The look-back window that a tolerance needs: the `context` of a `Plan`.

    Attributes
    ----------
    length : int
        The fewest past values from which the best predictor meets the tolerance.
    gap : float or Unresolved
        That predictor's excess risk.
    length_if_cut : int
        The window that is needed if the law's own kernel is simply cut off.
    length_if_learned : int or None
        For a series or a model, the best window of a linear model whose weights are learned from that many values.
        It does not depend on the tolerance.

    Examples
    --------
    >>> import memlaw
    >>> budget = memlaw.plan(memlaw.Fractional(0.3), 1e-4).context
    >>> budget.length, budget.length_if_cut
    (900, 1314)
    """

    length: int
    gap: float | Unresolved
    length_if_cut: int
    length_if_learned: int | None = None


def context_budget(law: Law, tolerance: float, horizon: int | None = None) -> ContextBudget:
    """With a horizon, the lags beyond it do not count."""
    if ceiling(risk := zero_memory_risk(law, horizon)) <= tolerance:
        return ContextBudget(0, risk, 0)
    window = law.window

    @cache
    def gap(context: int) -> float | Unresolved:
        if horizon:
            return law.energy_between(context, horizon).resolved(law.variance)
        return law.flagged_gap(context, window.searched_gap(context))

    guess, decay = _guess(law, tolerance, min(horizon or math.inf, window.order))
    length = _first(gap, tolerance, guess, decay)
    if law.reads_innovations:
        return ContextBudget(length, gap(length), length)
    cuts = cache(lambda level: Cuts(law, length, length * _CUT_SPAN**level, _depth(length * _CUT_SPAN**level)))

    @cache
    def cut_risk(context: int) -> float | Unresolved:
        if context < length:
            return gap(context)
        if closed := law.closed_cut_risk(context):
            return closed.resolved(law.variance, law.trusted_share)
        if not law.by_season() and law.singularities:
            return law.variance * cuts(1 + int(math.log(context / length, _CUT_SPAN))).risk(context)
        return scaled(unit_risk(law, law, context), law.variance)

    return ContextBudget(length, gap(length), _first(cut_risk, tolerance, length, decay))


def _depth(context: int) -> float:
    """Enough to tell a cut from the next one."""
    return min(math.log(1e4 * context), FULL_DEPTH)


def _guess(law: Law, tolerance: float, longest: float) -> tuple[float, float]:
    near, far = (law.leading_gap(each) if law.has_finite_energy else None for each in (10**3, 10**6))
    if not (near and far):
        return min(16, longest), 2.0
    decay = math.log(near / far, 1e3)
    # Near α = ½ the gap falls so slowly that the power would overflow.
    log_ratio = min(math.log(law.variance * near / tolerance) / decay, math.log(_FARTHEST))
    return min(1e3 * math.exp(log_ratio), longest), decay


def _first(curve: Callable[[int], float | Unresolved], tolerance: float, guess: float, decay: float) -> int:
    def height(context: int) -> float:
        if context > _FARTHEST:
            raise _out_of_reach(context)
        return ceiling(curve(context))

    length = first_at_or_below(height, tolerance, guess=guess, decay=decay)
    if length and isinstance(curve(length - 1), Unresolved):
        raise _out_of_reach(length)
    return length


def _out_of_reach(context: int) -> InputError:
    cause = f"Doubles cannot resolve this law's gaps at the contexts that the tolerance needs, near {context:.3g}."
    return InputError("tolerance_out_of_reach", "tolerance", cause, "Give a larger tolerance.")
