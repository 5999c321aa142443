"""Fractional noise as d nears 0: when no state is needed, and when the harmonic kernel d/j will do (Thm. 5)."""

import math
from functools import cache
from typing import Literal

from memlaw.errors import require_between
from memlaw.kernels.modes import Modes
from memlaw.laws.algebraic import Algebraic
from memlaw.laws.fractional import Fractional
from memlaw.laws.law import LONGEST
from memlaw.numerics.search import first_at_or_below
from memlaw.outcomes import Unresolved, ceiling, unless_underflowed
from memlaw.printing import Result
from memlaw.risk.excess import excess_risk, zero_memory_risk
from memlaw.state.constructions.compress import MOST_COMPRESSED_MODES, SMALLEST_RELATIVE_ERROR
from memlaw.state.constructions.uniform import UniformFits
from memlaw.state.optimal.budget import StateBudget, state_budget

Regime = Literal["no_memory", "harmonic", "exact_kernel"]


class Construction(Result):
    """The paper's kernel for weak memory (Thm. 5): modes that follow d/j, and are then cut off.

    Attributes
    ----------
    kernel : Modes
        The modes.
    context : int
        The last lag that they keep.
    relative_error : float
        Their largest relative error from d/j up to there.
    risk : float or Unresolved
        Their excess risk under fractional noise.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.short_memory(0.01, 1e-5).construction
    >>> len(found.kernel), found.context
    (2, 20)
    """

    kernel: Modes
    context: int
    relative_error: float
    risk: float | Unresolved


class ShortMemory(Result):
    """What a tolerance needs when the memory is weak, as `short_memory` gives it.

    Attributes
    ----------
    zero_memory_risk : float or Unresolved
        The excess risk of predicting zero.
    harmonic_risk : float or Unresolved
        That of the harmonic kernel d/j.
    regime : {'no_memory', 'harmonic', 'exact_kernel'}
        The simplest that meets the tolerance: predicting zero, the harmonic kernel, or neither.
    scale : float
        [1 + log(σ²d²/tolerance)]², which bounds the states up to a constant that Thm. 5 leaves open.
    best : StateBudget
        The states that are really needed.
    construction : Construction or None
        The paper's own kernel, in the harmonic regime if one is found.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.short_memory(0.01, 1e-5)
    >>> found.regime, found.best.modes
    ('harmonic', 2)
    """

    zero_memory_risk: float | Unresolved
    harmonic_risk: float | Unresolved
    regime: Regime
    scale: float
    best: StateBudget
    construction: Construction | None


def short_memory(d: float, tolerance: float, variance: float = 1.0) -> ShortMemory:
    """Says whether weak fractional memory is worth modelling at a tolerance, and with how many states.

    As d nears 0, predicting zero loses about σ²π²d²/6, and the harmonic kernel d/j loses only a multiple of d⁴
    (Prop. 26, Lem. 27). For tolerances between the two, Thm. 5 builds a small recurrence from d/j.

    Parameters
    ----------
    d : float
        The strength of the memory, between −0.5 and 0.5. Above 0 it is long, and 0 is none.
    tolerance : float
        The mean squared error to allow above the best predictor's.
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.

    Returns
    -------
    ShortMemory

    Examples
    --------
    >>> import memlaw
    >>> [memlaw.short_memory(0.01, tolerance).regime for tolerance in (1e-3, 1e-5, 1e-10)]
    ['no_memory', 'harmonic', 'exact_kernel']
    """
    require_between("tolerance", tolerance, 1e-280, 1e280)
    law, harmonic = Fractional(d, variance), Algebraic(1, d)
    zero_risk, harmonic_risk = zero_memory_risk(law), _harmonic_risk(law, harmonic)
    best = state_budget(law, tolerance)
    if not best.modes:
        return ShortMemory(zero_risk, harmonic_risk, "no_memory", 1.0, best, None)
    scale = (1 + max(math.log(variance * d * d) - math.log(tolerance), 0)) ** 2
    if ceiling(harmonic_risk) >= tolerance:
        return ShortMemory(zero_risk, harmonic_risk, "exact_kernel", scale, best, None)
    construction = _construct(law, harmonic, tolerance, ceiling(harmonic_risk))
    return ShortMemory(zero_risk, harmonic_risk, "harmonic", scale, best, construction)


def _harmonic_risk(law: Fractional, harmonic: Algebraic) -> float | Unresolved:
    """(54). For tiny d the next term of its series is below rounding."""
    if abs(law.d) < 1e-17:
        return unless_underflowed(law.variance * 11 * (math.pi * law.d) ** 4 / 360, law.variance) if law.d else 0.0
    return excess_risk(law, harmonic)


def _construct(law: Fractional, harmonic: Algebraic, tolerance: float, harmonic_risk: float) -> Construction | None:
    """Half of the room above the harmonic kernel's risk goes to the cut, and half to the modes."""
    level = (harmonic_risk + tolerance) / 2
    cut_risk = cache(lambda context: ceiling(excess_risk(law, harmonic, min(context, LONGEST))))
    if cut_risk(LONGEST) > level:
        return None
    guess = min(law.variance * law.d**2 / (level - harmonic_risk), LONGEST)
    context = min(first_at_or_below(cut_risk, level, guess=guess, decay=1), LONGEST)
    fits = UniformFits(harmonic, context)
    for count in range(1, MOST_COMPRESSED_MODES):
        kernel, relative_error = fits[count]
        if ceiling(risk := excess_risk(law, kernel, context)) <= tolerance:
            return Construction(kernel, context, relative_error, risk)
        if relative_error < SMALLEST_RELATIVE_ERROR:
            break
    return None
