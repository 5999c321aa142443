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
    """The limit of risk/|shift|, at any frequency."""
    check_memory(d, variance)
    # Near ½ the tangent magnifies the rounding of π·d, while ½ − |d| is exact.
    tangent = math.tan(math.pi * abs(d)) if abs(d) < 0.25 else 1 / math.tan(math.pi * (0.5 - abs(d)))
    return variance * 2 * abs(d) * tangent


def cusp_leading_order(d: float, shift: float, variance: float = 1.0) -> float | Unresolved:
    require_between("shift", shift, -math.pi, math.pi)
    slope = cusp_slope(d, variance)
    return unless_underflowed(slope * abs(shift), variance) if shift and d else 0.0


def moved_pole_risk(frequency: float, d: float, shift: float, variance: float = 1.0) -> float | Unresolved:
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
