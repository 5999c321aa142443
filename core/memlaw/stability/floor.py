"""The least risk of a recurrence with a given contraction and gain."""

import math
from dataclasses import dataclass

from memlaw.errors import InputError, require_between
from memlaw.laws.law import Law
from memlaw.numerics.sums import infinite_integral
from memlaw.stability.envelope import Envelope

LARGEST_GAIN = 1e60


@dataclass(frozen=True)
class StabilityFloor:
    """`floor` is all that the envelope implies. The crossing values are the paper's weaker Lem. 30."""

    floor: float
    crossing_lag: int
    crossing_floor: float


def stability_floor(law: Law, contraction: float, gain: float) -> StabilityFloor:
    """The floor for recurrences whose lag-j weight is at most gain·contraction^(j−1).

    With innovations as input it binds nonlinear recurrences too. Otherwise it binds linear ones.
    """
    if not 0 <= contraction < 1:
        cause = f"{contraction} is not a contraction."
        raise InputError("out_of_range", "contraction", cause, "Give a number from 0 up to, but not including, 1.")
    require_between("gain", gain, 0, LARGEST_GAIN)
    if law.is_zero:
        return StabilityFloor(0.0, 2, 0.0)
    margin = -math.log(contraction) if contraction else math.inf
    _, last_above_half = Envelope(2 * gain, margin).covered_lags(law) or (2, 1)
    tail = infinite_integral(
        lambda lags: law.coefficients(lags) ** 2, last_above_half + 1, excess_decay=1 + 2 * law.tail_exponent
    )
    crossing_floor = law.variance * law.spectrum_floor * tail / 4
    return StabilityFloor(floor_at_margin(law, margin, gain), int(last_above_half) + 1, crossing_floor)


def floor_at_margin(law: Law, margin: float, gain: float) -> float:
    return law.variance * law.spectrum_floor * Envelope(gain, margin).shortfall(law)
