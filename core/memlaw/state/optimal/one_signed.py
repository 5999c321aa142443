"""The best kernel for a mixture of one sign, its risk, and a close lower bound for all recurrences."""

import math
from functools import cache, cached_property, partial

import numpy as np
from scipy import linalg

from memlaw.kernels.modes import Modes
from memlaw.laws.laplace import Laplace
from memlaw.numerics.arrays import Floats
from memlaw.numerics.cauchy import eigenvalue_tail
from memlaw.numerics.newton import minimise
from memlaw.outcomes import EPSILON, error_of_squares, unless_rounded_away
from memlaw.risk.frequency_grid import FrequencyGrid
from memlaw.state.optimal.designer import MOST_MODES, Designer, Scored, least_risky, slowest_first
from memlaw.state.optimal.objectives import ColouredObjective, WhiteObjective
from memlaw.state.optimal.spacing import Spacing

_SLOW_MARGIN = 15.0  # rates this far below the slowest mode, in logarithm, move the objectives by under 1e-5
_NODES_BETWEEN_POLES = 2.5  # of the law's quadrature; the tests compare the bound with that from 6
_ALLOWANCE = 1e-3  # covers the bounds' quadrature and rounding errors, which tests hold below a tenth of it


class OneSignedDesigner(Designer):
    def __init__(self, law: Laplace) -> None:
        self._spacing = Spacing(law)
        self._design = cache(lambda count: Design(law, count, self._spacing))

    def best(self, states: int) -> Scored:
        return self._design(states).fitted

    def lower(self, states: int) -> float:
        return self._design(states).lower

    def quick_lower(self, states: int) -> float:
        design = self._design(states)
        return design.white_risk if design.converged else design.lower

    def guess(self, risk: float) -> int:
        return 1 + int(np.sum(self._spacing.log_risks(np.arange(1.0, MOST_MODES)) > math.log(risk)))


class Design:
    """The search for one law and one number of modes, at unit variance. Each stage runs when it is first needed."""

    def __init__(self, law: Laplace, count: int, spacing: Spacing) -> None:
        self._law, self._count = law, count
        start = spacing.log_rates(count)
        step = min(law.quadrature_step, np.diff(start).min(initial=np.inf) / _NODES_BETWEEN_POLES)
        measure = law.modes(min(start[0], math.log(law.rate_scales[0])) - _SLOW_MARGIN, step)
        self._points = measure.poles
        self._masses = measure.residues / law.amplitude
        # Any spectrum is bounded below by white input with the measure times the outer factor.
        self._whitened = self._masses * law.outer(self._points)
        cauchy = 1 / (self._points[:, None] + self._points)
        self._white, self.converged = minimise(partial(WhiteObjective, self._points, self._whitened, cauchy), start)

    @property
    def white_risk(self) -> float:
        """The best risk of the white problem, rounded down. If the search converged, it is not above the kernel's."""
        return 2 * self._law.amplitude**2 * self._white.squared_error * (1 - _ALLOWANCE)

    @cached_property
    def lower(self) -> float:
        """A risk that no linear recurrence with this many real states goes below, by docs/lower-bounds.md."""
        test_function = self._white.error_response / math.sqrt(self._white.squared_error)
        tail = eigenvalue_tail(self._points, 2 * self._points * test_function * self._whitened, self._count)
        return 2 * (self._law.amplitude * tail) ** 2 * (1 - _ALLOWANCE)

    @cached_property
    def fitted(self) -> Scored:
        """The kernel, and its risk as it stands in doubles."""
        law, white = self._law, self._white
        grid = FrequencyGrid.of(law, float(white.poles.min()))
        beyond_doubles = white.squared_error < (EPSILON * self._masses.sum()) ** 2
        if law.reads_innovations or beyond_doubles:
            return self._weighted(white.rates, grid)
        resolvent = 1 / (grid.warped[:, None] ** 2 + self._points**2)
        objective = partial(ColouredObjective, self._points, self._masses, grid.softened(), resolvent)
        coloured, converged = minimise(objective, np.log(white.rates))
        kernel = self._weighted(coloured.rates, grid)
        # The objective is the risk only at its minimum, so a search that stopped short may be worse than its start.
        return kernel if converged else least_risky(kernel, self._weighted(white.rates, grid))

    def _weighted(self, rates: Floats, grid: FrequencyGrid) -> Scored:
        law, white = self._law, self._white
        guess = law.amplitude * white.residues() / law.outer(white.poles) * (1 + np.exp(-white.rates))
        target = law.frequency_response(grid.warped)
        unit_modes = Modes(np.ones_like(rates), rates)
        responses = unit_modes.residues[:, None] / (1j * grid.warped + unit_modes.poles[:, None])

        # Solving for a correction keeps the weights sound where crowded modes make the fit singular.
        columns = grid.rows(responses).T
        norms = linalg.norm(columns, axis=0)
        misfit = grid.rows(target - guess @ responses)
        weights = guess + linalg.lstsq(columns / norms, misfit, cond=1e-13, lapack_driver="gelsy")[0] / norms

        residuals = grid.root_weights * np.abs(target - weights @ responses)
        rounding = 2 * EPSILON * grid.root_weights * (np.abs(target) + np.abs(weights) @ np.abs(responses))
        risk = unless_rounded_away(float(residuals @ residuals), error_of_squares(residuals, rounding))
        return Scored(slowest_first(Modes(weights, rates)), risk)
