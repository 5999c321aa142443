"""The least risk of a recurrence with a given contraction and gain."""

import math
from collections.abc import Callable

from memlaw.errors import InputError, require_between
from memlaw.laws.ahead import ahead
from memlaw.laws.kinds import LawLike
from memlaw.laws.laplace import Laplace, one_signed
from memlaw.laws.law import Law, checked_horizon
from memlaw.numerics.sums import infinite_integral, log_panels
from memlaw.prediction.lead import Predict
from memlaw.printing import Result
from memlaw.stability.envelope import Envelope
from memlaw.stability.shortfall import shortfall_of, smooth_kernel
from memlaw.stability.window import WindowFloor

LARGEST_GAIN = 1e60


class StabilityFloor(Result):
    """The excess risk that a stability margin forces, as `stability_floor` gives it.

    Attributes
    ----------
    floor : float
        No recurrence with that contraction and gain has less.
    crossing_lag : int or None
        The lag from which the envelope gain·ρ^(j−1) stays below half the kernel. This and the next are None unless
        the law is a mixture of decays with one sign.
    crossing_floor : float or None
        The paper's weaker floor, from the lags beyond that one (Lem. 30).

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.stability_floor(memlaw.Algebraic(1.1), contraction=0.9, gain=1)
    >>> found.crossing_lag, found.crossing_floor < found.floor
    (48, True)
    """

    floor: float
    crossing_lag: int | None = None
    crossing_floor: float | None = None


def stability_floor(
    law: LawLike,
    contraction: float,
    gain: float,
    horizon: int | None = None,
    *,
    lead: int = 1,
    predict: Predict = "value",
) -> StabilityFloor:
    """The least excess risk of any recurrence that forgets at a given rate, however many states it has.

    Such a recurrence gives lag j a weight of at most gain·ρ^(j−1). With innovations as input it therefore loses
    σ²·Σ max(|a_j| − gain·ρ^(j−1), 0)² over j ≥ 2 (Thm. 6). If it reads the process itself, it is close to a finite
    window, and loses almost that window's gap. On Gaussian input both bind nonlinear recurrences too.

    Parameters
    ----------
    law : Law
        The memory.
    contraction : float
        The factor ρ by which the state forgets at each step, at least 0 and below 1.
    gain : float
        The largest weight that it can give to lag 1.
    horizon : int, optional
        Count only the lags up to this one. It needs a law that reads innovations.
    lead : int
        How many steps ahead to forecast, up to 10,000.
    predict : {'value', 'mean', 'path'}
        The value at that lead, the mean of the values up to it, or each of them, with their errors averaged.

    Returns
    -------
    StabilityFloor

    Examples
    --------
    >>> import memlaw
    >>> round(memlaw.stability_floor(memlaw.Algebraic(1.1), contraction=0.9, gain=1).floor, 4)
    0.0068
    """
    return floor_curve(ahead(law, lead, predict), gain, horizon)(contraction)


def floor_curve(law: Law, gain: float, horizon: int | None = None) -> Callable[[float], StabilityFloor]:
    """`stability_floor` as a function of the contraction."""
    floor = floor_by_margin(law, gain, horizon)

    def at(contraction: float) -> StabilityFloor:
        margin = margin_of(contraction)
        if law.is_zero:
            return StabilityFloor(0.0, 2, 0.0)
        if mixture := one_signed(law):
            return StabilityFloor(floor(margin), *_crossing(mixture, margin, gain, horizon))
        return StabilityFloor(floor(margin))

    return at


def floor_by_margin(law: Law, gain: float, horizon: int | None = None) -> Callable[[float], float]:
    require_between("gain", gain, 0, LARGEST_GAIN)
    horizon = checked_horizon(law, horizon)
    if law.is_zero:
        return lambda _: 0.0
    shortfall = shortfall_of(law, horizon)
    # On innovations the shortfall is all that the envelope implies.
    is_whole = law.reads_innovations and not law.lead.is_path
    window = (lambda _: 0.0) if is_whole else WindowFloor(law, gain, horizon)

    def floor(margin: float) -> float:
        short, found = shortfall(Envelope(gain, margin)), window(margin)
        # The least value of the spectrum is at most 1, and takes a while to find.
        return law.variance * (max(found, law.spectrum_floor * short) if short > found else found)

    return floor


def margin_of(contraction: float) -> float:
    if not 0 <= contraction < 1:
        cause = f"{contraction} is not a contraction."
        raise InputError("out_of_range", "contraction", cause, "Give a number from 0 up to, but not including, 1.")
    return -math.log(contraction) if contraction else math.inf


def _crossing(law: Laplace, margin: float, gain: float, horizon: int | None) -> tuple[int, float]:
    kernel = smooth_kernel(law, 2, math.inf)
    lag = (Envelope(2 * gain, margin).covered_lags(kernel) or (2, 1))[1] + 1
    if horizon is None:
        tail = infinite_integral(
            lambda lags: kernel.sizes(lags) ** 2, lag, beyond=law.squares_beyond, scale=kernel.scale
        )
    elif lag <= horizon:
        lags, weights = log_panels(lag, horizon + 1)
        tail = float(kernel.sizes(lags) ** 2 @ weights)
    else:
        tail = 0.0
    return int(lag), law.variance * law.spectrum_floor * tail / 4
