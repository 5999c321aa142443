"""Exact maximum likelihood, starting from Whittle's estimate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.numerics.minimise import Minimum, minimise
from memlaw.series.likelihoods.gaussian import LONGEST_QUICK_FILTER, Fit, Stretch, fit_law, stretches_of
from memlaw.series.likelihoods.whittle import SpectralFit
from memlaw.series.observations import LONGEST_SERIES, SHORTEST_SERIES, Observations, refusal
from memlaw.series.regressors import Regressors
from memlaw.series.shape import HIGHEST_D, STRONGEST, Shape

_LONGEST_GENERAL_STRETCH = 2**17

# From this length on, how the mean is treated moves d by under a tenth of its standard error.
_LONG_SERIES = 10_000
_NARROWEST_BLEND = 0.005
# The exact search takes a time that grows with the squares of these.
_LONGEST_POLISHED = 4096
_MOST_POLISHED = 5
_LEAST_KEPT = 0.95


@dataclass(frozen=True, eq=False)
class Fitted:
    """A law for the scaled observations, with the standard `errors` of its vector.

    `interval` is the 95% interval of d by the restricted likelihood, where that was needed.
    """

    shape: Shape
    vector: Floats
    errors: Floats
    variance: float
    log_likelihood: float
    count: int
    converged: bool
    interval: tuple[float, float] | None = None
    stretches: int = 1

    @classmethod
    def of(cls, fit: SpectralFit, count: int) -> "Fitted":
        """Whittle's own answer, with his approximation of the likelihood."""
        law = fit.without_noise
        log_likelihood = _log_likelihood(count * math.log(law.variance), count)
        return cls(law.shape, law.vector, law.errors, law.variance, log_likelihood, count, fit.converged)


def _log_likelihood(deviance: float, count: int) -> float:
    return -(deviance + count * math.log(2 * math.pi * math.e)) / 2


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """Without any power of time among the regressors, the sample mean counts as the true one."""

    shape: Shape
    stretches: list[Stretch]
    regressors: Regressors
    is_restricted: bool

    def at(self, vector: Floats) -> Fit:
        integrated = None if self.is_restricted else 0
        return fit_law(*self.shape.law(vector), self.stretches, self.regressors, integrated=integrated)

    def best(self, start: Floats, hessian: Floats) -> Minimum:
        # Each power of time that is integrated out takes the likelihood smoothly across one more half.
        bounds = self.shape.bounds(min(self.regressors.terms * self.is_restricted + STRONGEST, HIGHEST_D))
        return minimise(lambda vector: self.at(vector).deviance, start, *bounds, hessian)

    def with_terms(self, terms: int) -> "_Likelihood":
        return replace(self, regressors=replace(self.regressors, terms=terms))


def exact_fit(observations: Observations, fit: SpectralFit, regressors: Regressors, *, is_given: bool) -> Fitted:
    """The regressors' line has been taken out of the observations already, and is estimated again.

    Unless the shape `is_given`, Whittle's estimate stands where the exact search would be slow and gain nothing: for
    added noise, for many parameters, and for a long series that is more than fractional noise. It also stands for
    seasons that wander or have many harmonics, since only it allows for what their profiles took out.
    """
    kept = fit.periodogram.count / len(fit.periodogram.power)
    if fit.shape.seasons or kept < _LEAST_KEPT:
        return Fitted.of(fit, observations.count)
    is_long = observations.count > _LONGEST_POLISHED and observations.is_nearly_complete and fit.shape != Shape()
    is_polished = is_given or not (is_long or fit.shape.has_noise or fit.shape.parameters > _MOST_POLISHED)
    if is_long and not is_given and observations.count > LONGEST_QUICK_FILTER:
        return Fitted.of(fit, observations.count)
    start = fit.without_noise
    shape, vector, interval = start.shape, start.vector, None
    best = Minimum(vector, start.deviance, start.errors, fit.converged)
    stretches = _stretches(observations, shape)
    if len(stretches) > 1:
        regressors = Regressors(1, breaks=regressors.breaks)
    used = _Likelihood(shape, stretches, regressors, is_restricted=True)
    if is_polished and shape.parameters:
        if shape.frequencies:
            vector = np.append(vector[0], np.clip(vector[1:], *(0.95 * each[1:] for each in shape.bounds())))
            shape = _with_best_frequencies(used.with_terms(2), vector, len(observations.values))
            used = replace(used, shape=shape)
        if shape.fixed_d is None:
            used, best, interval = _with_free_d(used, replace(start, vector=vector), observations)
        else:
            best = used.best(vector, start.hessian)
            best = replace(best, errors=np.append(start.errors[0], best.errors[1:]))
    last = used.at(best.point)
    plain = replace(used, is_restricted=False).at(best.point) if used.is_restricted else last
    log_likelihood = _log_likelihood(plain.deviance, plain.count)
    return Fitted(
        shape,
        best.point,
        best.errors,
        last.variance / kept,
        log_likelihood,
        plain.count,
        best.converged,
        interval,
        len(stretches),
    )


def _with_free_d(
    restricted: _Likelihood, start: SpectralFit, observations: Observations
) -> tuple[_Likelihood, Minimum, tuple[float, float] | None]:
    """The stationary likelihood always turns back short of d = ½, and the restricted one does not.

    So the restricted one says on which side d lies. The estimate passes over to it within one standard error of ½.
    """
    plain, is_whole = replace(restricted, is_restricted=False), len(restricted.stretches) == 1
    if observations.is_nearly_complete and is_whole and start.d + 3 * start.errors[0] + _NARROWEST_BLEND < 0.5:
        quick = plain.with_terms(0) if observations.count >= _LONG_SERIES and not plain.regressors.breaks else plain
        best = quick.best(start.vector, start.hessian)
        if best.point[0] + 2 * start.errors[0] + _NARROWEST_BLEND < 0.5:
            return quick, best, None

    smooth = restricted.best(start.vector, start.hessian)
    if restricted.regressors.terms == 1 and smooth.point[0] + 2 * smooth.errors[0] + _NARROWEST_BLEND > 1.5:
        restricted = restricted.with_terms(2)
        smooth = restricted.best(smooth.point, start.hessian)
    d, error = float(smooth.point[0]), float(smooth.errors[0])
    room, interval = (0.5 - d) / max(error, _NARROWEST_BLEND), (d - 1.96 * error, d + 1.96 * error)
    if not is_whole or room <= 0:
        return restricted, smooth, interval
    best = plain.best(smooth.point, start.hessian)
    vector = smooth.point + min(room, 1) * (best.point - smooth.point)
    used, nearer = (plain, best) if room > 1.96 else (restricted, smooth)
    return used, replace(nearer, point=vector), interval


def _stretches(observations: Observations, shape: Shape) -> list[Stretch]:
    longest = LONGEST_SERIES if shape == Shape() else _LONGEST_GENERAL_STRETCH
    stretches = stretches_of(observations.values, observations.missing, longest)
    if sum(len(each.values) - len(each.missing) for each in stretches) < max(SHORTEST_SERIES, observations.count / 2):
        cause = f"{len(observations.missing):,} values are missing, which leaves the others too far apart."
        raise refusal(cause, "Give the series at a coarser step, or a stretch with fewer gaps.")
    return stretches


def _with_best_frequencies(likelihood: _Likelihood, vector: Floats, length: int) -> Shape:
    """Each cycle's mean frequency under the likelihood, within two Fourier frequencies of Whittle's.

    The likelihood of a pole is as jagged as a random walk, so its mean lies nearer to the truth than its peak.
    """
    shape = likelihood.shape
    for index, frequency in enumerate(shape.frequencies):
        if frequency < math.pi:
            trials = np.minimum(frequency + math.pi / (2 * length) * np.arange(-8, 9), math.pi - math.pi / length)
            before, after = shape.frequencies[:index], shape.frequencies[index + 1 :]
            shapes = [replace(shape, frequencies=(*before, each, *after)) for each in trials.tolist()]
            deviances = np.array([replace(likelihood, shape=each).at(vector).deviance for each in shapes])
            mean = float(np.average(trials, weights=np.exp((deviances.min() - deviances) / 2)))
            shape = replace(shape, frequencies=(*before, mean, *after))
    return shape
