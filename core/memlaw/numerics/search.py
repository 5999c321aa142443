"""The first whole number at which a falling curve meets a level."""

import math
from collections.abc import Callable

# Curves are good to about 1e-15, so neighbours closer than this cannot be told apart.
_RESOLUTION = 10**15


def first_at_or_below(curve: Callable[[int], float], level: float, *, guess: float, decay: float) -> int:
    """The smallest n ≥ 0 with curve(n) ≤ level, for a positive curve that falls roughly like n^−decay.

    Secant steps on log-log axes need only a handful of evaluations. Above 10¹⁵ the answer is
    rounded up in its sixteenth digit.
    """
    above, below = -1, math.inf
    position = max(round(guess), 0)
    previous: tuple[float, float] | None = None
    steps = 0
    while True:
        value = curve(position)
        if value <= level:
            below = position
        else:
            above = position
        if below - above <= max(1, above // _RESOLUTION):
            return int(below)
        here, excess = position + 0.5, math.log(max(value / level, 1e-300))
        if previous and abs(run := math.log(here / previous[0])) > 1e-9:
            decay = max((previous[1] - excess) / run, 0.05)
        previous = here, excess
        target = math.ceil(here * math.exp(min(excess / decay, 30)) - 0.5)
        steps += 1
        if steps > 12 and below < math.inf:
            target = (above + int(below)) // 2
        position = int(min(max(target, above + max(1, above // _RESOLUTION)), below - 1))
