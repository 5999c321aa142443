"""The excess risk V_L − V_∞ of the best predictor that sees only the last L values."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from memlaw.context.hankel import HankelOperator
from memlaw.errors import require_whole
from memlaw.laws.law import LONGEST, Law
from memlaw.numerics.arrays import Floats


def context_gap(law: Law, context: int) -> float:
    require_whole("context", context, 0, LONGEST)
    return law.variance * unit_gap_curve(law, context)(int(context))


def context_gaps(law: Law, contexts: ArrayLike) -> Floats:
    """`context_gap` for an array of contexts."""
    lengths = _checked(contexts)
    gaps = law.closed_gaps(lengths.ravel())
    if gaps is None:
        curve = unit_gap_curve(law, lengths.max(initial=0))
        gaps = np.array([curve(int(length)) for length in lengths.flat])
    return (law.variance * gaps).reshape(lengths.shape)


def zero_memory_risk(law: Law) -> float:
    """The risk of always predicting zero."""
    return context_gap(law, 0)


def leading_order(law: Law, context: int) -> float:
    """What the gap is asymptotically equal to, such as σ²d²/L."""
    if law.is_zero:
        return 0.0
    return law.variance * law.leading_gap(context) if context else float("inf")


def unit_gap_curve(law: Law, longest: float) -> Callable[[int], float]:
    """The gap at unit variance as a function of contexts up to `longest`."""
    return law.closed_gap or partial(HankelOperator.of(law, longest).gap, resonance=law.resonance)


def _checked(contexts: ArrayLike) -> Floats:
    given = np.asarray(contexts)
    numbers = given.astype(float, copy=False)
    if numbers.size:
        suspects = [numbers.min(), numbers.max()]
        if given.dtype.kind not in "iu":
            suspects.extend(numbers[numbers != np.floor(numbers)][:1])
        for number in suspects:
            require_whole("context", number, 0, LONGEST)
    return numbers
