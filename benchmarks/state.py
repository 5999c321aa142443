"""A 32-mode kernel with both bounds, against two general tools that find the kernel alone."""

import warnings

import numpy as np
from pymor.core.logger import set_log_levels
from pymor.models.iosys import LTIModel
from pymor.reductors.h2 import IRKAReductor
from scipy import linalg, optimize

from benchmarks.timing import timed
from memlaw import Algebraic, Fractional, Law, plan, state_bounds
from memlaw.numerics.arrays import Floats
from memlaw.risk.frequency_grid import FrequencyGrid

MODES = 32


class Fit:
    """The risk of given poles with their best weights, for scoring the other tools."""

    def __init__(self, law: Law) -> None:
        self._grid = FrequencyGrid.of(law, 1e-9)
        self._target = self._grid.rows(law.frequency_response(self._grid.warped))

    def residuals(self, poles: Floats) -> Floats:
        columns = self._grid.rows(1 / (1j * self._grid.warped + poles[:, None])).T
        columns = columns / linalg.norm(columns, axis=0)
        return columns @ linalg.lstsq(columns, self._target, lapack_driver="gelsy")[0] - self._target

    def risk(self, poles: Floats) -> float:
        return float(np.sum(self.residuals(poles) ** 2))


def variable_projection(fit: Fit) -> Floats:
    def poles(log_rates: Floats) -> Floats:
        return np.tanh(np.exp(np.clip(log_rates, -60, 5)) / 2)

    start = np.linspace(-24, 1.5, MODES)
    # The default gradient tolerance stops at once, because the residuals are tiny.
    result = optimize.least_squares(lambda x: fit.residuals(poles(x)), start, method="lm", max_nfev=100 * MODES)
    return poles(result.x)


def irka(law: Law) -> Floats:
    """IRKA minimises the white-input error only, so it gets the nearest such problem."""
    modes = law.modes(-60, 0.25)
    kept = modes.rates < 35
    roots = np.sqrt(np.abs(modes.residues) * law.outer(modes.poles))[kept]
    model = LTIModel.from_matrices(np.diag(-modes.poles[kept]), roots[:, None], roots[None, :])
    reduced = IRKAReductor(model).reduce(np.geomspace(1e-10, 1, MODES))
    return np.abs(reduced.poles())


def run(seed: int) -> None:
    set_log_levels({"pymor": "ERROR"})
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    alpha = round(rng.uniform(1.05, 1.5), 3)
    laws = [
        Algebraic(round(rng.uniform(1.05, 1.5), 3)),
        Algebraic(alpha, round(0.8 * (alpha - 1) / alpha, 3), "observations"),
        Fractional(round(rng.uniform(0.05, 0.49), 3)),
        Fractional(round(rng.uniform(-0.49, -0.05), 3)),
    ]
    for law in laws:
        _compare(law)


def _compare(law: Law) -> None:
    fit = Fit(law)
    ours, bounds = timed(lambda: state_bounds(law, MODES), 15)
    planning, _ = timed(lambda: plan(law, 1e-9), 15)
    print(f"{law}\n  memlaw         {ours * 1e3:8.1f} ms, risk {bounds.upper:.4g}, lower {bounds.lower:.4g}")
    for name, call in [("least_squares", lambda: variable_projection(fit)), ("pyMOR IRKA", lambda: irka(law))]:
        seconds, poles = timed(call)
        print(f"  {name:14} {seconds * 1e3:8.0f} ms, risk {fit.risk(poles):.4g}: {seconds / ours:.0f} times as long")
    print(f"  plan at 1e-9   {planning * 1e3:8.1f} ms: {planning / ours:.2f} times as long")
