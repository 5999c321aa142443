"""The Kullback–Leibler divergence of a finite block from white noise (Thm. 31)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from memlaw.context.gap import zero_memory_risk
from memlaw.context.hankel import HankelOperator
from memlaw.errors import InputError, require_whole
from memlaw.information.moving_average import moving_average_operator
from memlaw.laws.law import LONGEST, Law
from memlaw.numerics.gamma import exp_remainder


@dataclass(frozen=True)
class Divergence:
    """In nats. `kl` = length·`rate` − `remainder`; `conditional_kl` is given the infinite past (Prop. 8)."""

    kl: float
    rate: float
    remainder: float
    conditional_kl: float


def kl_divergence(law: Law, length: int, reference: Law | None = None) -> Divergence:
    """KL(law ‖ reference) for a block of this length. The reference defaults to white noise of the law's variance."""
    require_whole("length", length, 1, LONGEST)
    return divergence_curve(law, length, reference)(int(length))


def divergence_curve(law: Law, longest: int, reference: Law | None = None) -> Callable[[int], Divergence]:
    """`kl_divergence` as a function of lengths up to `longest`."""
    if reference and not reference.is_zero:
        cause = "Only white noise is supported as the reference."
        raise InputError("unsupported", "reference", cause, "Leave it out, or give a fractional law with d = 0.")
    excess = zero_memory_risk(law) / law.variance
    log_variance = math.log1p(excess)
    log_determinant = _log_determinant_curve(law, longest)
    log_scale = _log_ratio(law.variance, reference.variance) if reference else 0.0
    marginal = exp_remainder(log_variance + log_scale)
    rate = (exp_remainder(log_scale) + math.exp(log_scale) * excess) / 2

    def divergence(length: int) -> Divergence:
        # Twice the KL is what the single values contribute plus what their dependence does. Both are positive.
        logarithm = log_determinant(length)
        dependence = length * log_variance - logarithm if length > 1 else 0.0
        return Divergence((length * marginal + dependence) / 2, rate, logarithm / 2, length * rate)

    return divergence


def _log_ratio(top: float, bottom: float) -> float:
    return math.log1p((top - bottom) / bottom) if top > bottom / 2 else math.log(top / bottom)


def _log_determinant_curve(law: Law, longest: int) -> Callable[[int], float]:
    """log det of the covariance of a block, at unit innovation variance."""
    if law.is_zero:
        return lambda _: 0.0
    if law.closed_log_determinant:
        return law.closed_log_determinant
    operator = (moving_average_operator if law.reads_innovations else HankelOperator.of)(law, longest)
    start = operator.log_fredholm(0)
    return lambda length: operator.log_fredholm(length) - start
