"""The excess risk V_L − V_∞ of the best predictor that sees only the last L values."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between, require_whole
from memlaw.laws.ahead import ahead
from memlaw.laws.kinds import LawLike
from memlaw.laws.law import LONGEST, Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.parts import parts
from memlaw.outcomes import EXACT_SHARE, SMALLEST_RESOLVED, Approximation, Unresolved
from memlaw.prediction.lead import Predict
from memlaw.prediction.process import LONGEST_CURVE, Window

_STEP_SHARE = 1e-4  # a step of a whole curve takes about this share of the time of one gap on its own
_FEWEST_FOR_A_CURVE = 32  # starting a curve is priced as this many gaps


def best_error(law: LawLike, *, lead: int = 1, predict: Predict = "value") -> float:
    """The mean squared error of the best forecast from the whole past. Every gap and risk comes on top of it.

    One step ahead it is the law's `variance`. For a law with `differences` it is about the series before those.

    Parameters
    ----------
    law : Law
        The memory.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

    Returns
    -------
    float

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.best_error(memlaw.Fractional(0.3), lead=96), 4)
    1.2714
    """
    return ahead(law, lead, predict).best_error


def context_gap(law: LawLike, context: int, *, lead: int = 1, predict: Predict = "value") -> float | Unresolved:
    """What a finite look-back window costs: the excess error of the best predictor that sees only so much.

    It is V_L − V_∞, where V_L is the least mean squared error from the last L inputs. For fractional noise it is
    (41), which is close to σ²d²/L (Cor. 3).

    Parameters
    ----------
    law : Law
        The memory.
    context : int
        How many of the latest inputs the predictor sees, from 0 to 1e15.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

    Returns
    -------
    float or Unresolved

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.context_gap(memlaw.Fractional(0.3), 100), 6)
    0.000899
    >>> round(memlaw.context_gap(memlaw.Fractional(0.3), 100, lead=22), 6)
    0.006173
    """
    law = ahead(law, lead, predict)
    require_whole("context", context, 0, LONGEST)
    return law.flagged_gap(int(context), law.window.gap(int(context)))


def context_gaps(law: LawLike, contexts: ArrayLike, *, lead: int = 1, predict: Predict = "value") -> Floats:
    """`context_gap` for many contexts at once.

    Parameters
    ----------
    law : Law
        The memory.
    contexts : array_like
        Whole numbers from 0 to 1e15, in any shape.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

    Returns
    -------
    ndarray
        The gaps, in that shape.

    Raises
    ------
    InputError
        If one of them is lost in rounding. `context_gap` then gives a cap on it.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.context_gaps(memlaw.Fractional(0.3), [1, 10, 100]).round(4)
    array([0.0747, 0.0089, 0.0009])
    """
    law = ahead(law, lead, predict)
    lengths = _checked(contexts)
    gaps = law.window.closed_gaps(lengths.ravel())
    if gaps is None:
        gaps, errors = _gaps_and_errors(law.window, lengths.ravel())
        if len(lost := lengths.ravel()[~(errors <= EXACT_SHARE * gaps)]):
            cause = f"Doubles cannot resolve this law's gap at context {lost[0]:.0f}."
            raise InputError("unresolved", "context", cause, "Ask for that gap on its own, which gives a cap on it.")
    return (law.variance * gaps).reshape(lengths.shape)


def flagged_gaps(law: Law, contexts: Sequence[int]) -> list[float | Unresolved]:
    """`context_gap` for each of these valid contexts, in the quickest way."""
    window = law.window
    if not _curve_pays(len(contexts), max(contexts)) or window.closed_gaps(np.empty(0)) is not None:
        return [law.flagged_gap(context, window.gap(context)) for context in parts(contexts)]
    lengths = np.array(contexts, dtype=float)
    return flagged_curve(law, lengths, *_gaps_and_errors(window, lengths))


def flagged_curve(law: Law, contexts: Floats, gaps: Floats, errors: Floats) -> list[float | Unresolved]:
    """`Law.flagged_gap` for arrays. Equal flags share one object, since a long curve may consist of them."""
    values = (law.variance * gaps).tolist()
    flags: dict[float | Unresolved, float | Unresolved] = {}
    is_plain = (errors <= EXACT_SHARE * gaps) & (min(law.variance, 1) * gaps >= SMALLEST_RESOLVED)
    for index in np.flatnonzero(~is_plain).tolist():
        flag = law.flagged_gap(int(contexts[index]), Approximation(float(gaps[index]), float(errors[index])))
        values[index] = flags.setdefault(flag, flag)
    return values


def leading_order(law: LawLike, context: int, *, lead: int = 1, predict: Predict = "value") -> float | None:
    """The simple formula that `context_gap` approaches for long contexts, such as σ²d²/L (Cor. 3).

    Parameters
    ----------
    law : Law
        The memory.
    context : int
        The context L at which to evaluate it.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

    Returns
    -------
    float or None
        None if the gap falls faster than any power. At context 0 a power is infinite.

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.leading_order(memlaw.Fractional(0.3), 100), 6)
    0.0009
    """
    law = ahead(law, lead, predict)
    require_between("context", context, 0, math.inf)
    if law.is_zero:
        return 0.0
    leading = law.leading_gap(context or 1)
    return None if leading is None else law.variance * float(leading) if context else math.inf


def _curve_pays(count: int, longest: float) -> bool:
    return count > _FEWEST_FOR_A_CURVE + _STEP_SHARE * longest and longest <= LONGEST_CURVE


def _gaps_and_errors(window: Window, contexts: Floats) -> tuple[Floats, Floats]:
    gaps, errors = np.zeros(len(contexts)), np.full(len(contexts), np.inf)
    on_curve = contexts <= LONGEST_CURVE
    if _curve_pays(int(on_curve.sum()), longest := contexts[on_curve].max(initial=0)):
        places = contexts[on_curve].astype(int)
        gaps[on_curve], errors[on_curve] = (each[places] for each in window.reflections(int(longest)).gaps())
    # A curve has one error for all its points, so a point that it leaves open may still be resolved alone.
    for index in parts(np.flatnonzero(~(errors <= EXACT_SHARE * gaps))):
        gap = window.gap(int(contexts[index]))
        resolved = gap.resolved()
        gaps[index], errors[index] = (0.0, resolved.at_most) if isinstance(resolved, Unresolved) else gap[:2]
    return gaps, errors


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
