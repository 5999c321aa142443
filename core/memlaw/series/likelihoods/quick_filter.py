"""A law's error filter in plain doubles. A likelihood needs it many times, and to absolute accuracy only."""

import math

import numpy as np
import scipy

from memlaw.kernels.modes import Modes
from memlaw.laws.factors import Factors
from memlaw.laws.moments import autocovariances
from memlaw.numerics.arithmetic import DOUBLES
from memlaw.numerics.arrays import Floats
from memlaw.numerics.circle import angle_between, unit
from memlaw.prediction.process import ErrorFilter
from memlaw.prediction.schur import schur
from memlaw.series.likelihoods.gaussian import LONGEST_QUICK_FILTER

_STEP = 0.25
_FASTEST_RATE = 10.0
_LONGEST_PADDING = 1_000_000


def quick_covariances(factors: Factors, count: int) -> Floats | None:
    """Lags 0 to `count`, or None if an AR root is too near the circle."""
    slowest = -math.log(np.abs(factors.ar_decays).max(initial=1e-3))
    if (padding := len(factors.theta) + math.ceil(40 / slowest)) > _LONGEST_PADDING:
        return None
    covariances = _of_poles(factors.poles, count + padding)
    covariances = np.append(covariances[padding:0:-1], covariances)
    for _ in range(2):
        covariances = scipy.signal.lfilter(factors.theta, factors.phi, covariances)[::-1]
    return covariances[padding : padding + count + 1]


def quick_error_filter(factors: Factors, order: int) -> ErrorFilter | None:
    """None if it is too long, if an AR root is too near the circle, or if rounding makes the covariances singular."""
    # Without poles, the weights fade as fast as the MA roots let them.
    fading = -math.log(np.abs(factors.ma_decays).max(initial=1e-3))
    reach = order if factors.poles else min(order, len(factors.phi) + len(factors.theta) + math.ceil(30 / fading))
    if reach > LONGEST_QUICK_FILTER or (covariances := quick_covariances(factors, reach)) is None:
        return None
    partials, weights = schur(covariances)
    with np.errstate(all="ignore"):
        variances = covariances[0] * np.cumprod(np.append(1, 1 - partials**2))
    if not (variances > 0.99).all():
        return None
    weights = np.append(weights, np.zeros(order - reach))
    return ErrorFilter(weights, math.log(variances[-1]), float(np.log(variances[:-1]).sum()))


def _of_poles(poles: dict[float, float], count: int) -> Floats:
    """Autocovariances: the first by quadrature, and the others as a Laplace integral along the cut to each pole."""
    if not any(poles):
        d, lags = poles.get(0.0, 0.0), np.arange(1, count + 1)
        return math.gamma(1 - 2 * d) / math.gamma(1 - d) ** 2 * np.cumprod(np.append(1, (lags - 1 + d) / (lags - d)))
    factors = Factors(poles, np.ones(1), np.ones(1))
    first = 4 + math.ceil(max(-factors.strengths.sum(), 0))
    turns = angle_between(factors.angles[: len(poles), None], factors.angles)
    slowest = 1e-14 * min(1 / count, np.abs(turns[turns != 0]).min(initial=1))
    rates = np.exp(np.arange(math.log(slowest), math.log(_FASTEST_RATE), _STEP))
    values = np.zeros(count + 1 - first)
    for index, (frequency, d) in enumerate(poles.items()):
        chords = 2 * np.sin((np.abs(turns[index]) + 1j * np.where(turns[index] < 0, -1, 1) * rates[:, None]) / 2)
        chords[:, index] = 2 * np.sinh(rates / 2)
        weights = _STEP * rates * np.exp(-2 * np.log(chords) @ factors.strengths - first * rates)
        # The slowest node stands for all those below it, which fall geometrically.
        weights[0] /= -math.expm1(-(1 - 2 * d) * _STEP)
        weights *= (
            (1 + (0 < frequency < math.pi)) * math.sin(math.pi * d) / math.pi * unit(np.array(frequency)) ** first
        )
        # All modes share one frequency, so it is quicker to turn their sum than each of them.
        real, imaginary = (Modes(part, rates).coefficients(len(values)) for part in (weights.real, weights.imag))
        angles = frequency * np.arange(len(values))
        values += real * np.cos(angles) - imaginary * np.sin(angles)
    return np.append(autocovariances(factors, first - 1, DOUBLES)[0], values)
