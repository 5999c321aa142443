"""The part of a series that is known ahead: the fixed profiles of its seasons, and the effects of its regressors."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import scipy

from memlaw.errors import InputError, require_between, require_whole
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import variance_steps
from memlaw.numerics.sums import sinusoids
from memlaw.printing import Result
from memlaw.series.aligned import LONGEST_WINDOW, Aligned
from memlaw.series.observations import interpolated

LONGEST_SEASON = 5e6
MOST_PROFILES = 12

_FEWEST_COMPARED, _LONGEST_SHIFT, _CLEARLY_WORSE = 16, 9000, 1.5


class Profile(Result):
    """The fixed shape of a season: at step t it is Σ cosine·cos(ωt) + sine·sin(ωt), with ω = 2π·harmonic/period.

    Attributes
    ----------
    period : float
        In steps. It need not be whole.
    harmonics : tuple of int
        Those that stand out from the noise, apart from any that a shorter season has.
    cosines, sines : tuple of float
        One for each harmonic, after any transform.
    uncertainties : tuple of float
        For each, the variance of its estimate as a share of the spectrum there. Forecast errors allow for it.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.Profile(4, (1,), (2.0,), (0.0,), (0.0,)).values(0, 4).round(6) + 0
    array([ 2.,  0., -2.,  0.])
    """

    period: float
    harmonics: tuple[int, ...]
    cosines: tuple[float, ...]
    sines: tuple[float, ...]
    uncertainties: tuple[float, ...]

    def __post_init__(self) -> None:
        lists = {name: tuple(each) for name, each in vars(self).items() if name != "period"}
        vars(self).update(lists)
        require_between("period", self.period, 2, LONGEST_SEASON)
        if len(set(map(len, lists.values()))) > 1 or not all(0 < each <= self.period / 2 for each in self.harmonics):
            raise InputError(
                "shape_mismatch", "harmonics", "The profile's lists do not match.", "Send it back unchanged."
            )

    @property
    def frequencies(self) -> Floats:
        return np.pi * (2 * np.array(self.harmonics) / self.period)

    def weights(self, count: int) -> Floats:
        """The share of each harmonic's plain estimate that it kept, if it was fitted to so many values."""
        return np.minimum(np.array(self.uncertainties) * count / np.where(self.frequencies == np.pi, 1, 2), 1)

    def values(self, first: int, count: int) -> Floats:
        """The profile over some steps.

        Parameters
        ----------
        first, count : int
            The first step, counted from the start of the fitted series, and their number.
        """
        weights = np.subtract(self.cosines, 1j * np.array(self.sines)) * np.exp(
            1j * self.frequencies * (first % self.period)
        )
        return sinusoids(weights, self.frequencies, count)


class Effect(Result):
    """One term of what a regressor adds to the series, after any transform.

    Each regressor has a plain term, which comes first. A measurement such as a temperature may also get terms for a
    bend and for a delay. Its whole effect is then their sum.

    Attributes
    ----------
    name : str
        That of the regressor.
    coefficient, standard_error : float
        The change for one unit of it, and the error of that, which allows for the memory. A regressor that is
        constant, or follows from earlier ones, has 0 and None.
    centre : float
        The term's mean in the fitted series, at which it adds nothing.
    window : int
        The term reads the mean of the regressor over so many steps, up to the present one.
    knot : float or None
        If there is one, the term is by how much that mean exceeds it, and 0 below it.

    Examples
    --------
    >>> import memlaw, numpy as np
    >>> heat = np.random.default_rng(0).normal(size=2000)
    >>> load = 3 * heat + memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> (effect,) = memlaw.estimate_memory(load, regressors={"heat": heat}).regressors
    >>> round(effect.coefficient, 1), round(effect.standard_error, 2)
    (3.0, 0.02)
    """

    name: str
    coefficient: float
    standard_error: float | None = None
    centre: float = 0.0
    window: int = 1
    knot: float | None = None

    def __post_init__(self) -> None:
        require_whole("window", self.window, 1, LONGEST_WINDOW)


def known_part(profiles: Sequence[Profile], effects: Sequence[Effect], series: Aligned, count: int) -> Floats:
    """For so many steps from the series' start. It is NaN where a regressor is missing."""
    total = np.zeros(count)
    if profiles and count:
        slots = series.slots(count)
        first = int(slots[0])
        total += sum(each.values(first, int(slots[-1]) + 1 - first) for each in profiles)[slots - first]  # type: ignore[index]
    for effect, column in zip(effects, _columns(effects, series, count), strict=True):
        total += effect.coefficient * column
    return total


def phase_of(profiles: Sequence[Profile], values: Floats, series: Aligned, *, wanders: bool) -> int:
    """The steps by which these first values of a series are clearly ahead of the profiles, or else 0.

    A season that `wanders` may stray far from its profile, so that must do worse than none at all.
    """
    if np.count_nonzero(~np.isnan(values)) < max(_FEWEST_COMPARED, 2 * min(each.period for each in profiles)):
        return 0
    reach = math.ceil(min(max(each.period for each in profiles), _LONGEST_SHIFT))
    values, shape = interpolated(values), known_part(profiles, (), series, len(values) + reach)
    # Noise hides a shift in the steps of a smooth season, and a wandering level hides it in the values.
    for own, moved in ((values, shape), (np.diff(values), np.diff(shape))):
        own = own - own.mean()
        sums, squares = (scipy.signal.correlate(moved**power, np.ones(len(own)), "valid") for power in (1, 2))
        losses = own @ own + squares - sums**2 / len(own) - 2 * scipy.signal.correlate(moved, own, "valid")
        gap = 1e-6 * (own @ own)
        if losses[0] > max(max(_CLEARLY_WORSE, math.exp(30 / len(own))) * losses.min() + gap, wanders * (own @ own)):
            return int(np.argmax(losses <= losses.min() + gap))
    return 0


def term_of(effect: Effect, series: Aligned, count: int) -> Floats:
    """For so many steps from the series' start. A window reaches back into what is known of the steps before."""
    if (column := series.regressors.get(effect.name)) is None:
        cause = f"The model was fitted with the regressor {effect.name!r}."
        raise InputError("missing_field", "regressors", cause, "Give its values too.")
    column = np.append(column[:count], np.full(max(count - len(column), 0), math.nan))
    if effect.window > 1 and not np.isnan(column).all():
        whole = interpolated(np.append(series.earlier.get(effect.name, ()), column))
        means = np.convolve(
            np.pad(whole, (effect.window - 1, 0), "edge"), np.ones(effect.window) / effect.window, "valid"
        )
        column = 0 * column + means[-count:]
    return (column if effect.knot is None else np.maximum(column - effect.knot, 0)) - effect.centre


def _columns(effects: Iterable[Effect], series: Aligned, count: int) -> Iterable[Floats]:
    return (term_of(each, series, count) for each in effects)


def known_future(profiles: Sequence[Profile], effects: Sequence[Effect], series: Aligned, horizon: int) -> Floats:
    length = len(series.values)
    for effect, column in zip(effects, _columns(effects, series, length + horizon), strict=True):
        if len(absent := np.flatnonzero(np.isnan(column[length:]))):
            cause = f"It has no value for step {absent[0] + 1:,} after the series."
            remedy = "Give its future values after those of the series, or a shorter horizon."
            raise InputError("shape_mismatch", f"regressors.{effect.name}", cause, remedy)
    return known_part(profiles, effects, series, length + horizon)[length:]


def profile_variances(profiles: Sequence[Profile], responses: Floats) -> Floats:
    """What the error of the profiles adds at each step, in innovation variances. `responses` are those to a shock.

    An error at frequency ω passes the whitening filter, which divides by the spectrum, and then the first h responses.
    """
    kernel = np.sum(
        [sinusoids(np.array(each.uncertainties), each.frequencies, len(responses)) for each in profiles], axis=0
    )
    return np.maximum(np.cumsum(variance_steps(responses, kernel)), 0)


def effect_variances(effects: Sequence[Effect], series: Aligned, horizon: int) -> Floats:
    """What the errors of the coefficients add at each step."""
    length, total = len(series.values), np.zeros(horizon)
    for effect, column in zip(effects, _columns(effects, series, length + horizon), strict=True):
        total += ((effect.standard_error or 0) * column[length:]) ** 2
    return total
