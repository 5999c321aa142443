"""What a given number of states can reach."""

import math
from collections.abc import Callable

from memlaw.errors import require_whole
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.ahead import ahead
from memlaw.laws.kinds import LawLike
from memlaw.laws.laplace import one_signed
from memlaw.laws.law import Law, checked_horizon
from memlaw.outcomes import Unresolved, ceiling, scaled, unless_underflowed
from memlaw.prediction.lead import Predict
from memlaw.printing import Result
from memlaw.risk.excess import zero_memory_risk
from memlaw.state.optimal.designer import MOST_MODES, Designer
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.one_signed import OneSignedDesigner
from memlaw.state.optimal.path import PathDesigner
from memlaw.state.optimal.periodic import PeriodicDesigner, is_within_reach
from memlaw.state.optimal.seasonal import SeasonalDesigner
from memlaw.state.optimal.seasonal_ahead import SeasonalAheadDesigner


class StateBounds(Result):
    """A bracket on the least excess risk of a number of states, as `state_bounds` gives it.

    Attributes
    ----------
    modes : int
        The number of real states.
    upper : float or Unresolved
        The excess risk of `kernel`, so the best possible is no larger.
    lower : float or Unresolved
        No linear recurrence with so many states has less.
    kernel : Modes
        The best kernel that was found.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.state_bounds(memlaw.Fractional(0.3), 2)
    >>> found.kernel.rates.round(3), found.lower < found.upper
    (array([0.053, 0.966]), True)
    """

    modes: int
    upper: float | Unresolved
    lower: float | Unresolved
    kernel: Modes


def state_bounds(
    law: LawLike, modes: int, horizon: int | None = None, *, lead: int = 1, predict: Predict = "value"
) -> StateBounds:
    """The best linear recurrence with so many states, its excess risk, and a bound that none of that size beats.

    For long memory the least risk of r states falls like exp(−const·√r) (Thm. 1). The paper leaves the constants
    open, and these bounds hold at the very parameters given. The lower one covers every kernel uᵀA^(j−1)v with a
    real r × r matrix A, used at all lags. `finite_context_bounds` also covers those that are cut, as in Thm. 1.

    Parameters
    ----------
    law : Law
        The memory.
    modes : int
        The number of real states, from 0 to 64. A mode that oscillates takes two.
    horizon : int, optional
        Count only the lags up to this one. It needs a law that reads innovations.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

    Returns
    -------
    StateBounds

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.state_bounds(memlaw.Fractional(0.3), 8)
    >>> print(f"{found.lower:.1e} to {found.upper:.1e}")
    4.1e-07 to 8.0e-07
    """
    return bounds_curve(ahead(law, lead, predict), horizon)(modes)


def bounds_curve(law: Law, horizon: int | None = None) -> Callable[[int], StateBounds]:
    """`state_bounds` as a function of the number of states."""
    horizon = checked_horizon(law, horizon)
    designer = None if law.is_zero else designer_of(law, horizon)

    def bounds(modes: int) -> StateBounds:
        require_whole("modes", modes, 0, MOST_MODES)
        if modes == 0 or designer is None:
            risk = zero_memory_risk(law, horizon)
            return StateBounds(modes, risk, risk, NO_MODES)
        kernel, risk = designer.best(int(modes))
        upper = risk and unless_underflowed(scaled(risk, law.variance), law.variance)
        lower: float | Unresolved = designer.lower(int(modes)) * law.variance
        if modes < min(law.rank, (horizon or math.inf) / 2):
            lower = unless_underflowed(lower or Unresolved(ceiling(upper)), law.variance)
        return StateBounds(modes, upper, lower, kernel)

    return bounds


def designer_of(law: Law, horizon: int | None = None, risk: float = math.inf) -> Designer:
    """`risk` is the one that a plan wants."""
    if horizon is None and (mixture := one_signed(law.season)):
        return SeasonalDesigner(law, mixture) if law.period > 1 else OneSignedDesigner(mixture)
    if law.known_lags:
        is_copied = law.by_season() and not is_within_reach(law, risk)
        return SeasonalAheadDesigner(law) if is_copied else PeriodicDesigner(law)
    return PathDesigner(law, horizon) if law.lead.is_path else GeneralDesigner(law, horizon)
