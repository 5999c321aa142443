"""The best diagonal recurrence under a cap on its contraction and its gain.

The class is Σ weight·decay^(j−1) with every decay in [0, contraction] and Σ |weight| ≤ gain. Without a limit on the
number of modes it is convex, so any residual gives a lower bound by duality.
"""

import math
from functools import cache, partial

import numpy as np
from scipy import linalg, optimize

from memlaw.errors import require_whole
from memlaw.kernels.modes import FASTEST_RATE, NO_MODES, Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import Law, checked_horizon
from memlaw.numerics.arrays import Floats
from memlaw.numerics.search import zoomed_maximum
from memlaw.outcomes import EPSILON, Unresolved, ceiling, scaled
from memlaw.printing import Result
from memlaw.stability.floor import floor_by_margin, margin_of
from memlaw.state.optimal.bounds import bounds_curve
from memlaw.state.optimal.designer import MOST_MODES
from memlaw.state.optimal.fitting import FASTEST_FITTED_RATE, Fit, Fitter, least_squares
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.moves import with_another
from memlaw.state.optimal.samples import Samples, decay_samples, faithful_horizon

_ALLOWANCE = 1e-3  # covers the quadrature error of the samples
_SPARE_MODES = 3  # the dual bound takes its residual from a fit with this many more modes
_RATES_A_UNIT = 16  # candidate rates in each unit of log-rate


class Capped(Result):
    """The best kernel under a cap on its decays and its gain, as `capped_kernel` gives it.

    Attributes
    ----------
    upper : float or Unresolved
        The excess risk of `kernel`, so the best possible is no larger.
    lower : float
        No kernel of that size within the caps has less.
    floor : float
        The `stability_floor`, which holds for any size and for recurrences that are not diagonal.
    kernel : Modes
        The best kernel that was found.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.capped_kernel(memlaw.Algebraic(1.1), 4, contraction=0.9, gain=1)
    >>> round(float(found.kernel.decays.max()), 6), round(found.kernel.gain, 6)
    (0.9, 1.0)
    """

    upper: float | Unresolved
    lower: float
    floor: float
    kernel: Modes


def capped_kernel(law: LawLike, modes: int, contraction: float, gain: float, horizon: int | None = None) -> Capped:
    """The best diagonal recurrence that keeps a stability margin, with a bound that no other beats.

    Its kernel is Σ weight·decay^(j−1), with every decay from 0 to `contraction` and Σ |weight| ≤ gain. It shows how
    close to the floor of Thm. 6 a real recurrence comes.

    Parameters
    ----------
    law : Law
        The memory.
    modes : int
        The most modes to use, from 0 to 64.
    contraction : float
        The factor ρ by which the state forgets at each step, at least 0 and below 1.
    gain : float
        The cap on Σ |weight|.
    horizon : int, optional
        Count only the lags up to this one. It needs a law that reads innovations.

    Returns
    -------
    Capped

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.capped_kernel(memlaw.Algebraic(1.1), 4, contraction=0.9, gain=1)
    >>> round(found.floor, 4), round(found.lower, 4), round(found.upper, 4)
    (0.0068, 0.0125, 0.0125)
    """
    return CappedSearch(as_law(law), gain, horizon).best(modes, contraction)


class CappedSearch:
    def __init__(self, law: Law, gain: float, horizon: int | None = None) -> None:
        horizon = checked_horizon(law, horizon)
        self._law, self._gain, self._horizon = law, gain, horizon
        self._floor = floor_by_margin(law, gain, horizon)
        self._free, self._designer = bounds_curve(law, horizon), GeneralDesigner(law, horizon)
        self._greedy = cache(self._greedy_fits)

    def _greedy_fits(self, horizon: int | None, margin: float) -> "GreedyFits":
        margin = min(margin, FASTEST_RATE)
        return GreedyFits(decay_samples(self._law, horizon, margin), margin, self._gain)

    def best(self, modes: int, contraction: float) -> Capped:
        require_whole("modes", modes, 0, MOST_MODES)
        margin, law = margin_of(contraction), self._law
        floor, free = self._floor(margin), self._free(modes if self._gain else 0)
        lower = max(floor * (1 - 1e-12), 0.0 if isinstance(free.lower, Unresolved) else free.lower)
        kernel = free.kernel
        positive = not kernel.frequencies.any()
        if positive and kernel.rates.min(initial=math.inf) >= margin and kernel.gain <= self._gain:
            return Capped(free.upper, lower, min(floor, ceiling(free.upper)), kernel)
        fits = self._greedy(self._horizon, margin)
        kernel, risk = self._designer.score(fits.best(int(modes), kernel if positive else NO_MODES).modes)
        # A bound for fewer lags holds for more.
        faithful = self._greedy(faithful_horizon(law, self._horizon), margin)
        dual = min(faithful.dual_bound(int(modes)), ceiling(risk)) * (1 - _ALLOWANCE)
        upper = scaled(risk, law.variance)
        return Capped(upper, max(lower, law.variance * dual), min(floor, ceiling(upper)), kernel)


class GreedyFits:
    """Fits with more and more modes, each grown from the one before."""

    def __init__(self, samples: Samples, margin: float, gain: float) -> None:
        self._gain = gain
        self._fitter = Fitter(samples, margin, partial(_within_gain, gain=gain))
        self._fits = [self._fitter.weighted(NO_MODES)]
        fastest = max(margin, FASTEST_FITTED_RATE)
        self._rates = np.geomspace(margin, fastest, 2 + math.ceil(_RATES_A_UNIT * math.log(fastest / margin)))
        self._dictionary = self._columns(self._rates)

    def _columns(self, rates: Floats) -> Floats:
        return self._fitter.samples.basis(Modes(np.ones(len(rates)), rates))[0].real

    def _polished(self, fit: Fit) -> Fit:
        fit = self._fitter.resumed(self._fitter.improved(fit, progress=1e-6), progress=1e-6)
        return self._fitter.weighted(fit.modes[fit.modes.weights != 0])

    def _grown(self, fit: Fit) -> Fit:
        rate = self._rates[np.abs(fit.residuals @ self._dictionary).argmax(axis=0, keepdims=True)]
        starts = self._fitter.weighted(fit.modes + Modes(np.ones(1), rate)), with_another(self._fitter, fit, (0.0,))
        return min(fit, *map(self._polished, starts))

    def _up_to(self, modes: int) -> list[Fit]:
        fits = self._fits
        while len(fits[-1].modes) < modes and (len(fits) < 2 or fits[-1].risk < (1 - 1e-6) * fits[-2].risk):
            fits.append(self._grown(fits[-1]))
        # An answer must not depend on what was asked before.
        return fits[: next((1 + at for at, fit in enumerate(fits) if len(fit.modes) >= modes), None)]

    def best(self, modes: int, start: Modes) -> Fit:
        fits = [fit for fit in self._up_to(modes) if len(fit.modes) <= modes]
        return min([*fits, self._polished(self._fitter.weighted(start))])

    def dual_bound(self, modes: int) -> float:
        """‖a − b‖ ≥ (⟨e, a⟩ − gain·max |⟨e, mode⟩|)/‖e‖ for every b of the class and every e."""
        fit = self._up_to(modes + _SPARE_MODES)[-1]
        target, residuals = self._fitter.samples.target, fit.residuals
        largest = zoomed_maximum(
            lambda logs: np.abs(residuals @ self._columns(np.exp(logs))),
            np.log(self._rates),
            np.abs(residuals @ self._dictionary),
        )
        sizes = np.abs(target) + self._gain * np.abs(self._dictionary).max(axis=1)
        slack = residuals @ target - self._gain * largest - 8 * EPSILON * np.abs(residuals) @ sizes
        return float(max(slack, 0) / math.sqrt(fit.risk)) ** 2 if fit.risk else 0.0


def _within_gain(columns: Floats, target: Floats, gain: float) -> tuple[Floats, Floats]:
    """Least squares with Σ |weight| ≤ gain. Where that binds, it is a linear constraint once the signs are known."""
    weights, basis = least_squares(columns, target)
    if np.abs(weights).sum() <= gain:
        return weights, basis
    count = len(weights)
    triangle = linalg.qr(np.column_stack([columns, target]), mode="raw", check_finite=False)[1]
    heavy = 1e3 * np.abs(triangle[:, :-1]).max()
    system = np.vstack([np.hstack([triangle[:, :-1], -triangle[:, :-1]]), np.full(2 * count, heavy)])
    halves = optimize.nnls(system, np.append(triangle[:, -1], heavy * gain), maxiter=100 * count)[0]
    signs = np.sign(halves[:count] - halves[count:])
    while len(used := np.flatnonzero(signs)):
        signed = columns[:, used] * signs[used]
        others, basis = least_squares(signed[:, 1:] - signed[:, :1], target - gain * signed[:, 0])
        sizes = np.append(gain - others.sum(), others)
        if (sizes >= 0).all():
            weights = np.zeros(count)
            weights[used] = signs[used] * sizes * (1 - (2 + len(used)) * EPSILON)
            return weights, basis
        signs[used[sizes.argmin()]] = 0
    return np.zeros(count), basis[:, :0]
