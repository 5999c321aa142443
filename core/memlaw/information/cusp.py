"""The risk of putting a cyclic pole at the wrong frequency, which is linear in the error (Thm. 20)."""

import math

from memlaw.errors import InputError, require_between
from memlaw.laws.cyclic import Cyclic, Pole
from memlaw.laws.fractional import check_memory
from memlaw.outcomes import Unresolved, scaled, unless_underflowed
from memlaw.risk.excess import excess_risk

# Nearer to 0 or π than this, a pole merges with its mirror image.
_NEAREST_END = 1e-6


def cusp_slope(d: float, variance: float = 1.0) -> float:
    """How fast the forecast risk grows as a cycle's frequency is misjudged.

    The risk of `moved_pole_risk` is linear in a small shift, not quadratic. Its slope is 2·σ²·d·tan(πd) at any
    frequency (Thm. 20).

    Parameters
    ----------
    d : float
        The memory of the cycle, in (−0.5, 0.5).
    variance : float
        σ², the variance of the innovations.

    Returns
    -------
    float
        The limit of risk/|shift|, with the shift in radians a step.

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.cusp_slope(0.3), 4)
    0.8258
    """
    check_memory(d, variance)
    # Near ½ the tangent magnifies the rounding of π·d, while ½ − |d| is exact.
    tangent = math.tan(math.pi * abs(d)) if abs(d) < 0.25 else 1 / math.tan(math.pi * (0.5 - abs(d)))
    return variance * 2 * abs(d) * tangent


def cusp_leading_order(d: float, shift: float, variance: float = 1.0) -> float | Unresolved:
    """The risk of a small error in a cycle's frequency, to leading order.

    It is `cusp_slope` times |shift| (Thm. 20). `moved_pole_risk` gives the exact risk.

    Parameters
    ----------
    d : float
        The memory of the cycle, in (−0.5, 0.5).
    shift : float
        The error in the frequency, in radians a step.
    variance : float
        The variance of the innovations.

    Returns
    -------
    float or Unresolved
        0 if `d` or `shift` is, and unresolved if the product underflows.

    Examples
    --------
    >>> from memlaw.information.cusp import cusp_leading_order
    >>> round(cusp_leading_order(0.3, 0.01), 5)
    0.00826
    """
    require_between("shift", shift, -math.pi, math.pi)
    slope = cusp_slope(d, variance)
    return unless_underflowed(slope * abs(shift), variance) if shift and d else 0.0


def moved_pole_risk(frequency: float, d: float, shift: float, variance: float = 1.0) -> float | Unresolved:
    """The excess risk of forecasting a long-memory cycle with the wrong frequency.

    The series has one pole, and the forecaster has the same pole at `frequency` + `shift` (Thm. 20).

    Parameters
    ----------
    frequency : float
        The true frequency in radians a step, which is 2π over the period.
    d : float
        The memory of the cycle, in (−0.5, 0.5).
    shift : float
        The error in the frequency.
    variance : float
        The variance of the innovations.

    Returns
    -------
    float or Unresolved
        The exact mean squared error, above that of the best forecast.

    Raises
    ------
    InputError
        Unless both frequencies lie between 0 and π, and at least 1e-6 from either.

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.moved_pole_risk(frequency=1.0, d=0.3, shift=0.01), 5)
    0.00827
    """
    check_memory(d, variance)
    for field, value in (("frequency", frequency), ("shift", frequency + shift)):
        if not _NEAREST_END <= value <= math.pi - _NEAREST_END:
            cause = f"A pole at {value:g} is not a pair inside (0, π)."
            raise InputError("out_of_range", field, cause, f"Keep both poles {_NEAREST_END:g} or more from either end.")
    if not (shift and d):
        return 0.0
    # The moved frequency is rounded. The risk is proportional to the shift over so small a change, so rescale it.
    moved = frequency + math.copysign(max(abs(shift), math.ulp(frequency)), shift)
    risk = excess_risk(Cyclic([Pole(frequency, d)], variance=variance), Cyclic([Pole(moved, d)]))
    return unless_underflowed(scaled(risk, shift / (moved - frequency)), variance)
