"""The best predictor from a finite past, with every shorter one's risk."""

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.laws.kinds import LawLike, as_law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EXACT_SHARE
from memlaw.prediction.polynomials import predictor_weights
from memlaw.prediction.process import LONGEST_CURVE
from memlaw.printing import Result


class Predictor(Result, eq=False):
    """The best predictor from a finite past, as `finite_predictor` gives it.

    Entry j − 1 of each array belongs to lag j, or to the context j.

    Attributes
    ----------
    weights : ndarray
        The forecast is Σ weights[j − 1]·input_(t−j).
    partial_autocorrelations : ndarray
        The correlation of the next value with the input at each lag, given the newer ones.
    gaps : ndarray
        `context_gap` at each context.
    gap_errors : ndarray
        Their estimated errors. A gap is unresolved where its error is above 1e-6 of it.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.finite_predictor(memlaw.Fractional(0.3), 3).gaps.round(4)
    array([0.0747, 0.0412, 0.0283])
    """

    weights: Floats
    partial_autocorrelations: Floats
    gaps: Floats
    gap_errors: Floats


def finite_predictor(law: LawLike, context: int) -> Predictor:
    """The weights of the best forecast from the last few values, with the gap of every shorter window.

    For a law that reads the series itself they are not its kernel cut short: they also make up for the values that
    are out of sight (Cor. 3).

    Parameters
    ----------
    law : Law
        The memory.
    context : int
        How many of the latest inputs it sees, from 1 to 2²⁰.

    Returns
    -------
    Predictor

    Raises
    ------
    InputError
        If the law is too close to a non-stationary one for doubles.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.finite_predictor(memlaw.Fractional(0.3), 3).weights.round(4)
    array([0.3333, 0.1373, 0.1111])
    """
    law = as_law(law)
    require_whole("context", context, 1, LONGEST_CURVE)
    reflections = law.window.reflections(int(context))
    gaps, errors = reflections.gaps()
    if not errors[0] <= EXACT_SHARE * gaps[0] or not np.isfinite(gaps).all():
        cause = "The law is so close to a non-stationary one that doubles cannot resolve this predictor."
        raise InputError("unresolved", "context", cause, "Give a shorter context, or weaken the law.")
    partials = reflections.partials
    weights = law.first_coefficients(len(partials)) if law.reads_innovations else predictor_weights(partials)
    return Predictor(weights, partials, law.variance * gaps[1:], law.variance * errors[1:])
