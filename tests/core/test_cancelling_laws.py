"""Laws whose terms cancel, in their lags or in their tails."""

import numpy as np
import pytest

from memlaw import Exponential, Mixture, Modes, Term, context_gap, leading_order, stability_floor, state_bounds
from tests.support import close_to
from tests.twins import dense


def test_huge_weights_of_opposite_signs_keep_their_gap_and_floor():
    law = Exponential(Modes.of([1e7, -1e7], [1e-2, 1e-2 + 1e-9], [1, 1], [0.3, 0.3]))
    values = dense.coefficients(law, 5000)
    assert context_gap(law, 100) == close_to(values[100:] @ values[100:], 1e-7)
    shortfall = np.maximum(np.abs(values) - 0.5 ** np.arange(5000), 0)[1:]
    assert stability_floor(law, 0.5, 1).floor == close_to(shortfall @ shortfall, 1e-7)


@pytest.mark.parametrize("frequency", [0, 1])
def test_a_mode_that_far_outlasts_the_horizon_counts_up_to_it(frequency):
    law, steps = Exponential(Modes.of([1], [1e-25], [frequency])), np.arange(1_100_000)
    sizes = np.abs(np.cos(frequency * steps))
    assert state_bounds(law, 0, len(steps)).upper == close_to(sizes @ sizes, 1e-11)
    shortfall = np.maximum(sizes - 0.5**steps, 0)[1:]
    assert stability_floor(law, 0.5, 1, len(steps)).floor == close_to(shortfall @ shortfall, 1e-11)


def test_powers_that_cancel_leave_the_next_one():
    terms = [Term(0.1, 1), Term(-0.1, 1, 1)]
    # The kernel is 0.1/(j·(j + 1)), and its sum is 0.1.
    for context in (10**12, 10**15):
        assert context_gap(Mixture(terms, "observations"), context) == close_to(0.01 / 3 / context**3 / 0.81, 1e-9)
    assert leading_order(Mixture(terms, "observations"), 1000) == close_to(0.01 / 3e9 / 0.81, 1e-12)
    second = Mixture([Term(1, 1.5), Term(-2, 1.5, 1), Term(1, 1.5, 2)])
    assert leading_order(second, 1000) == close_to(3.75**2 / 6e18, 1e-12)
