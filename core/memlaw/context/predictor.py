"""The best predictor from a finite past, with every shorter one's risk."""

from dataclasses import dataclass

import numpy as np

from memlaw.errors import InputError, require_whole
from memlaw.laws.kinds import LawLike, as_law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EXACT_SHARE
from memlaw.prediction.polynomials import predictor_weights
from memlaw.prediction.process import LONGEST_CURVE
from memlaw.printing import printed


@printed
@dataclass(frozen=True, eq=False)
class Predictor:
    """Entry j − 1 of each array belongs to lag j. A gap is unresolved where its error is above 1e-6 of it."""

    weights: Floats
    partial_autocorrelations: Floats
    gaps: Floats
    gap_errors: Floats


def finite_predictor(law: LawLike, context: int) -> Predictor:
    """The weights for this context, and the partial autocorrelations and gaps of all contexts up to it."""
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
