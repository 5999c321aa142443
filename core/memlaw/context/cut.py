"""The risk of a law's own kernel when it is merely cut at a context."""

from collections.abc import Callable

import numpy as np

from memlaw.laws.frequency_grid import FrequencyGrid
from memlaw.laws.law import Law


def unit_cut_curve(law: Law, longest: float) -> Callable[[int], float]:
    """That risk at unit variance, as a function of contexts up to `longest`."""
    if law.closed_cut_risk:
        return law.closed_cut_risk
    # The error is the kernel's tail, a mixture of modes, and delaying it does not change its norm.
    grid = FrequencyGrid.of(law, 1 / (longest + 1))
    modes = law.modes_down_to(float(grid.warped[0]))
    responses = grid.rows(modes.residues[:, None] / (1j * grid.warped + modes.poles[:, None]))
    return lambda context: float(np.sum((np.exp(-modes.rates * float(context)) @ responses) ** 2))
