"""The best predictor from a finite past, with every shorter one's risk."""

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.laws.ahead import ahead
from memlaw.laws.kinds import LawLike
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EXACT_SHARE
from memlaw.prediction.lead import Predict
from memlaw.prediction.process import LONGEST_CURVE
from memlaw.printing import Result

MOST_PATH_WEIGHTS = 2**22


class Predictor(Result, eq=False):
    """The best predictor from a finite past, as `finite_predictor` gives it.

    Entry j − 1 of each array belongs to lag j, or to the context j.

    Attributes
    ----------
    weights : ndarray
        The forecast is Σ weights[j − 1]·input_(t−j). For a path this is the forecast of its last value.
    partial_autocorrelations : ndarray
        The correlation of what `weights` forecasts with the input at each lag, given the newer ones.
    gaps : ndarray
        `context_gap` at each context.
    gap_errors : ndarray
        Their estimated errors. A gap is unresolved where its error is above 1e-6 of it.
    path_weights : ndarray or None
        For a path, the weights of each lead, in a row each.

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
    path_weights: Floats | None = None


def finite_predictor(law: LawLike, context: int, *, lead: int = 1, predict: Predict = "value") -> Predictor:
    """The weights of the best forecast from the last few values, with the gap of every shorter window.

    For a law that reads the series itself they are not its kernel cut short: they also make up for the values that
    are out of sight (Cor. 3).

    Parameters
    ----------
    law : Law
        The memory.
    context : int
        How many of the latest inputs it sees, from 1 to 2²⁰. For a path, context times lead is at most 2²².
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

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
    law = ahead(law, lead, predict)
    require_whole("context", context, 1, LONGEST_CURVE)
    if (is_path := law.lead.is_path) and context * len(law.lead) > MOST_PATH_WEIGHTS:
        cause = f"This path has over {MOST_PATH_WEIGHTS:,} weights."
        raise InputError("too_long", "context", cause, "Ask for the value at one lead at a time.")
    reflections = law.window.reflections(int(context))
    gaps, errors = reflections.gaps()
    if not errors[0] <= EXACT_SHARE * (gaps[0] + (len(law.lead) > 1)) or not np.isfinite(gaps).all():
        cause = "The law is so close to a non-stationary one that doubles cannot resolve this predictor."
        raise InputError("unresolved", "context", cause, "Give a shorter context, or weaken the law.")
    rows = np.array(list(law.window.weights(int(context))))
    gaps, errors = law.variance * gaps[1:], law.variance * errors[1:]
    return Predictor(rows[-1], reflections.partials, gaps, errors, rows if is_path else None)
