"""What a cap on the contraction and the gain costs a recurrence that reads a window. Results are distances."""

import math
from functools import lru_cache

import numpy as np
from scipy import linalg

from memlaw.context.forecast import WindowForecast
from memlaw.kernels.modes import FASTEST_RATE, NO_MODES, Modes
from memlaw.numerics.arrays import Complexes
from memlaw.numerics.skeleton import skeleton_of
from memlaw.outcomes import scaled
from memlaw.stability.capped import Capped, GreedyFits, capped_kernel
from memlaw.stability.floor import margin_of, stability_floor
from memlaw.state.optimal.samples import Samples
from memlaw.state.optimal.windowed import WindowDesigner

# These cover the errors of the samples in the root of the dual bound: a share of it, and so much for each unit of gain.
_RULE_ERROR, _RANK_ERROR = 1e-6, 1e-10


class _PositiveDecays(Samples):
    """Other samples in a few dozen rows: kernels of positive decays are fixed by their values at so many lags."""

    def __init__(self, samples: Samples, context: int, margin: float) -> None:
        self._steps, _, rates = skeleton_of(context, margin)
        axes, coordinates = linalg.qr(np.exp(-np.outer(rates, self._steps)), mode="economic")
        columns = samples.basis(Modes(np.ones(len(rates)), rates))[0].real @ axes
        rows = linalg.qr(np.column_stack([columns, samples.target]), mode="economic")[1]
        self._rows, self.target = linalg.solve_triangular(coordinates, rows[:, :-1].T).T, rows[:, -1]

    def basis(self, modes: Modes) -> tuple[Complexes, Complexes]:
        powers = np.exp(-np.outer(self._steps, modes.rates))
        return self._rows @ powers, self._rows * self._steps @ powers


def window_floor(forecast: WindowForecast, contraction: float, gain: float) -> float:
    """By Stein's lemma, the linear part of any function of a Gaussian window has its mean gradient as its weights."""
    law = forecast.on_white_noise
    return forecast.white_share * stability_floor(law, contraction, gain, forecast.context).floor


def capped_on_window(designer: WindowDesigner, modes: int, contraction: float, gain: float) -> Capped:
    """`capped_kernel` for a kernel that is cut at the context."""
    forecast = designer.forecast
    if not forecast.variance:
        return Capped(0.0, 0.0, 0.0, NO_MODES)
    if forecast.is_white:
        found = capped_kernel(forecast.on_white_noise, modes, contraction, gain, forecast.context)
        share = forecast.white_share
        return Capped(scaled(found.upper, share), found.lower * share, found.floor * share, found.kernel)
    fits = _greedy_fits(designer, min(margin_of(contraction), FASTEST_RATE), gain)
    kernel, distance = designer.scored(fits.best(modes, NO_MODES).modes)
    dual = max(math.sqrt(fits.dual_bound(modes)) * (1 - _RULE_ERROR) - _RANK_ERROR * gain, 0) ** 2
    floor = window_floor(forecast, contraction, gain)
    return Capped(distance, min(max(floor, dual, designer.lower(modes)), distance), floor, kernel)


@lru_cache(16)
def _greedy_fits(designer: WindowDesigner, margin: float, gain: float) -> GreedyFits:
    """Every width grows from the narrower ones."""
    return GreedyFits(_PositiveDecays(designer.samples, designer.forecast.context, margin), margin, gain)
