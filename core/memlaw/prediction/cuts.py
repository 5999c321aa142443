"""The risk of a process's own kernel, cut at a context, from its autocovariances."""

from collections.abc import Callable

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import convolved
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.lead import Lead
from memlaw.prediction.process import LONGEST_CURVE, Process


def cut_risk(process: Process, kernel: Callable[[int], Floats], cycle: int, lead: Lead, context: int) -> Approximation:
    """`kernel(n)` gives a_1 to a_n, and far out the risk has the period `cycle`."""
    if context >= process.order:
        return Approximation(0.0)
    if context > LONGEST_CURVE:
        # It falls like 1/context, which two shorter contexts at the same place in the cycle can confirm.
        near = [each - (each - context) % cycle for each in (LONGEST_CURVE // 2, LONGEST_CURVE // 4)]
        (last, error, _), (earlier, *_) = (cut_risk(process, kernel, cycle, lead, each) for each in near)
        doubt = error + abs(last - earlier * near[1] / near[0])
        return Approximation(last * near[0] / context, doubt * near[0] / context)
    reach = context + len(lead)
    whitening, covariances = np.append(1, -kernel(reach)), process.autocovariances(reach)
    taps = whitening[: context + 1]
    # How the cut's error covaries with each value, and then with the lags that later steps leave out.
    both_ways = np.append(covariances[context:0:-1], covariances)
    products = convolved(convolved(both_ways, taps[::-1])[context:][:reach], whitening)[context:reach]
    products[0] -= 1
    dropped = lead.filtered(-whitening[context + 1 :])
    newest = lead.filtered(convolved(whitening, covariances)[context + 1 : reach + 1])
    risk = lead.quadratic(products, -dropped * (covariances[0] * dropped + 2 * newest))
    scale = Lead(np.abs(lead.responses), lead.predict).quadratic(np.ones(len(lead)))
    return Approximation(risk, float(32 * EPSILON * covariances[0] * (taps @ taps)) * scale)
