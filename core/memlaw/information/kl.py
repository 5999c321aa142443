"""The Kullback–Leibler divergence of a finite block from white noise (Thm. 31)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from memlaw.context.gap import whole_numbers, zero_memory_risk
from memlaw.context.hankel import HankelOperator
from memlaw.errors import InputError
from memlaw.information.moving_average import moving_average_operator
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.gamma import exp_remainder


@dataclass(frozen=True, eq=False)
class Divergence:
    """In nats. `kl` = length·`rate` − `remainder`; `conditional_kl` is given the infinite past (Prop. 8)."""

    kl: Floats
    rate: float
    remainder: Floats
    conditional_kl: Floats


def kl_divergence(law: Law, lengths: ArrayLike, reference: Law | None = None) -> Divergence:
    """KL(law ‖ reference) for blocks of each length. The reference defaults to white noise of the law's variance."""
    if reference and not reference.is_zero:
        cause = "Only white noise is supported as the reference."
        raise InputError("unsupported", "reference", cause, "Leave it out, or give a fractional law with d = 0.")
    sizes = whole_numbers("length", np.atleast_1d(lengths), 1)
    excess = zero_memory_risk(law) / law.variance
    log_variance = math.log1p(excess)
    log_determinants = _log_determinants(law, sizes)

    # Twice the KL is what the single values contribute plus what their dependence does. Both are positive.
    log_scale = _log_ratio(law.variance, reference.variance) if reference else 0.0
    marginal = exp_remainder(log_variance + log_scale)
    dependence = np.where(sizes > 1, sizes * log_variance - log_determinants, 0.0)
    rate = (exp_remainder(log_scale) + math.exp(log_scale) * excess) / 2
    return Divergence((sizes * marginal + dependence) / 2, rate, log_determinants / 2, sizes * rate)


def _log_ratio(top: float, bottom: float) -> float:
    return math.log1p((top - bottom) / bottom) if top > bottom / 2 else math.log(top / bottom)


def _log_determinants(law: Law, sizes: Floats) -> Floats:
    """log det of the covariance of each block, at unit innovation variance."""
    if law.is_zero:
        return np.zeros_like(sizes)
    if (closed := law.closed_log_determinants(sizes)) is not None:
        return closed
    build = moving_average_operator if law.reads_innovations else HankelOperator.of
    operator = build(law, sizes.max(initial=1))
    return np.array([operator.log_fredholm(size) for size in sizes]) - operator.log_fredholm(0)
