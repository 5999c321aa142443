"""What a cap on the contraction and the gain costs a recurrence that reads a window. Results are distances."""

from memlaw.context.forecast import WindowForecast
from memlaw.kernels.modes import FASTEST_RATE, NO_MODES
from memlaw.outcomes import scaled
from memlaw.stability.capped import Capped, GreedyFits, capped_kernel
from memlaw.stability.floor import margin_of, stability_floor
from memlaw.state.optimal.windowed import WindowDesigner

_SPARE_MODES = 3  # the dual bound takes its residual from a fit with this many more modes
_ALLOWANCE = 1e-6  # covers the rounding of the samples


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
    fits = GreedyFits(designer.samples, min(margin_of(contraction), FASTEST_RATE), gain)
    kernel, distance = designer.scored(fits.best(modes, NO_MODES).modes)
    floor, dual = window_floor(forecast, contraction, gain), fits.dual_bound(modes + _SPARE_MODES) * (1 - _ALLOWANCE)
    return Capped(distance, min(max(floor, dual, designer.lower(modes)), distance), floor, kernel)
