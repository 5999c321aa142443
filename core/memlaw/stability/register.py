"""A margin that suffices: that of a shift register which holds a window's weights.

Scaled by ρ at each step, it holds weights φ at the margin min log(gain/|φ_j|)/(j − 1) over j ≥ 2.
"""

import math
from collections.abc import Iterator

import numpy as np

from memlaw.context.budget import ContextBudget
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import ceiling
from memlaw.prediction.process import LONGEST_CURVE

_LONGEST_SOLVED = 2**14  # longer windows get caps on their weights, unless those have a closed form
_LONGEST_SOLVED_SEASONAL = 2**18
_MOST_SOLVED = 2**27  # weights of a whole path
_LISTED = 4096  # the lags at which the kernel itself caps them
_WEIGHT_ERROR = 1e-13  # as a share of the largest weight


def root_mean_square(rows: Iterator[Floats]) -> Floats:
    total, count = next(rows) ** 2, 1
    for row in rows:
        total, count = total + row**2, count + 1
    return np.sqrt(total / count)


def kernel_sizes(law: Law, count: int) -> Floats:
    """|a_j| up to this lag. For a path it is the root mean square over the leads."""
    lead = law.lead
    return root_mean_square(lead.kernels(law.one_step.first_coefficients(count + len(lead) - 1)))


def register_margin(law: Law, window: ContextBudget, gain: float) -> float:
    """It is not positive if the weights exceed the gain."""
    period, law = law.period, law.season
    length, lead, is_seasonal = window.length // period, law.lead, law.cycle > 1
    if window.length < 2:
        return math.inf
    longest = _LONGEST_SOLVED_SEASONAL if is_seasonal else _LONGEST_SOLVED
    longest = longest if law.one_step.window.closed_gaps(np.empty(0)) is None else LONGEST_CURVE
    if length <= max(longest, law.degree) and length * len(lead) ** lead.is_path <= _MOST_SOLVED:
        sizes = root_mean_square(law.window.weights(length))
        return _holding(gain, period * np.arange(1.0, length + 1), sizes + _WEIGHT_ERROR * sizes.max())
    # A kernel whose risk is r has each weight within ‖W‖·√r of the law's own.
    norm = 1.0 if law.reads_innovations else math.sqrt(1 + law.one_step.season.tail_energy(0).value)
    slack = 0.0 if law.reads_innovations else norm * math.sqrt(ceiling(window.gap) / law.variance)
    listed = max(_LISTED, law.degree)
    lags, sizes = np.arange(1.0, listed + 1), kernel_sizes(law, listed)

    def margin(length: int, slack: float) -> float:
        ends, caps = _blocks(law, listed, length, norm) if is_seasonal else _envelope(law, listed, length)
        return _holding(gain, period * np.append(lags[:length], ends), np.append(sizes[:length], caps) + slack)

    return max(margin(length, slack), margin(window.length_if_cut // period, 0))


def _holding(gain: float, lags: Floats, sizes: Floats) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.fmin.reduce(np.log(gain / sizes) / (lags - 1), where=lags > 1, initial=math.inf))


def _envelope(law: Law, first: int, last: int) -> tuple[Floats, Floats]:
    """The sizes of the modes add up to a log-convex cap on the kernel, so only its two ends can bind."""
    kernel, scale = law.one_step.expansion(last), np.abs(law.lead.responses).sum()
    ends = [first + 1, last] if last > first else []
    return np.array(ends, dtype=float), np.array([scale * kernel.after(end - 1).modes.gain for end in ends])


def _blocks(law: Law, first: int, last: int, norm: float) -> tuple[Floats, Floats]:
    """A window has no weight beyond its end, so its gap caps the kernel there."""
    starts = [first * 4**level for level in range(math.ceil(math.log(max(last / first, 1), 4)))]
    caps = [norm * math.sqrt(ceiling(law.window.gap(start).resolved(share=law.trusted_share))) for start in starts]
    return np.minimum(4 * np.array(starts, dtype=float), last), np.array(caps)
