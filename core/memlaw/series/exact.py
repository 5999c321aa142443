"""Exact maximum likelihood, starting from Whittle's estimate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.minimise import Minimum, minimise
from memlaw.series.likelihood import Fit, Stretch, fit_law, stretches_of
from memlaw.series.observations import LONGEST_SERIES, SHORTEST_SERIES, Observations, refusal
from memlaw.series.regressors import Regressors
from memlaw.series.shape import HIGHEST_D, STRONGEST, Shape

_LONGEST_GENERAL_STRETCH = 2**17

# From this length on, how the mean is treated moves d by under a tenth of its standard error.
_LONG_SERIES = 10_000
_NARROWEST_BLEND = 0.005


@dataclass(frozen=True, eq=False)
class Fitted:
    """The 95% interval of each entry of `vector` reaches 1.96 `spreads` to either side of `centre`.

    That of the first entry also takes in `profile_interval`, if there is one.
    """

    shape: Shape
    vector: Floats
    errors: Floats
    variance: float
    centre: Floats
    spreads: Floats
    stretches: int = 1
    profile_interval: tuple[float, float] | None = None

    def interval(self, entry: int) -> tuple[float, float]:
        low, high = (float(self.centre[entry] + sign * 1.96 * self.spreads[entry]) for sign in (-1, 1))
        if entry == 0 and self.profile_interval:
            low, high = min(low, self.profile_interval[0]), max(high, self.profile_interval[1])
        return min(low, float(self.vector[entry])), max(high, float(self.vector[entry]))


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """With `terms` = 0 the sample mean counts as the true one."""

    shape: Shape
    stretches: list[Stretch]
    terms: int
    is_restricted: bool
    waves: tuple[float, ...] = ()

    def at(self, vector: Floats) -> Fit:
        return fit_law(
            *self.shape.law(vector), self.stretches, Regressors(self.terms, self.waves), restricted=self.is_restricted
        )

    def best(self, start: Floats) -> Minimum:
        # Each power of time that is integrated out takes the likelihood smoothly across one more half.
        bounds = self.shape.bounds(high=min(self.terms * self.is_restricted + STRONGEST, HIGHEST_D))
        return minimise(lambda vector: self.at(vector).deviance, start, *bounds)


def exact_fit(
    observations: Observations, shape: Shape, start: Floats, errors: Floats, waves: tuple[float, ...]
) -> Fitted:
    """The stationary likelihood always turns back short of d = ½, and the restricted one does not.

    So the restricted one says on which side d lies and gives the interval. The estimate passes over to it within
    one standard error of ½. `waves` have been taken out of the observations already.
    """
    stretches = _stretches(observations, shape)
    is_whole = len(stretches) == 1
    terms = 1 + (observations.trend is not None and is_whole)
    if shape.frequencies:
        start = np.append(start[0], np.clip(start[1:], *(0.95 * each[1:] for each in shape.bounds())))
        shape = _with_best_frequencies(_Likelihood(shape, stretches, 2, True), start, len(observations.values))
    waves = waves if is_whole and observations.count < _LONG_SERIES else ()
    plain, restricted = (_Likelihood(shape, stretches, terms, each, waves) for each in (False, True))
    if is_whole and observations.count >= _LONG_SERIES and start[0] + 8 * errors[0] + _NARROWEST_BLEND < 0.5:
        centred = replace(plain, terms=0)
        best = centred.best(start)
        if best.point[0] + 4 * best.errors[0] + _NARROWEST_BLEND < 0.5:
            return Fitted(shape, best.point, best.errors, centred.at(best.point).variance, best.point, best.errors)

    smooth = restricted.best(start)
    if restricted.terms == 1 and smooth.point[0] + 2 * smooth.errors[0] + _NARROWEST_BLEND > 1.5:
        restricted = replace(restricted, terms=2)
        smooth = restricted.best(smooth.point)
    room = (0.5 - smooth.point[0]) / max(smooth.errors[0], _NARROWEST_BLEND)
    vector, errors, used = smooth.point, smooth.errors, restricted
    if is_whole and room > 0:
        best = plain.best(smooth.point)
        vector = vector + min(room, 1) * (best.point - vector)
        errors, used = (best.errors, plain) if room > 1.96 else (errors, restricted)
    return Fitted(shape, vector, errors, used.at(vector).variance, smooth.point, smooth.errors, len(stretches))


def _stretches(observations: Observations, shape: Shape) -> list[Stretch]:
    longest = LONGEST_SERIES if shape == Shape() else _LONGEST_GENERAL_STRETCH
    stretches = stretches_of(observations.values, observations.missing, longest)
    if sum(len(each.values) - len(each.missing) for each in stretches) < max(SHORTEST_SERIES, observations.count / 2):
        cause = f"{len(observations.missing):,} values are missing, which leaves the others too far apart."
        raise refusal(cause, "Give the series at a coarser step, or a stretch with fewer gaps.")
    return stretches


def _with_best_frequencies(likelihood: _Likelihood, vector: Floats, length: int) -> Shape:
    """Each cycle within one Fourier frequency of Whittle's, to a quarter of their spacing."""
    shape = likelihood.shape
    for index, frequency in enumerate(shape.frequencies):
        if frequency < math.pi:
            trials = np.minimum(frequency + math.pi / (2 * length) * np.arange(-4, 5), math.pi - math.pi / length)
            before, after = shape.frequencies[:index], shape.frequencies[index + 1 :]
            shapes = [replace(shape, frequencies=(*before, each, *after)) for each in trials.tolist()]
            shape = min(shapes, key=lambda each: replace(likelihood, shape=each).at(vector).deviance)
    return shape
