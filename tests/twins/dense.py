"""Any law from its definition: plain recursions, one quadrature rule and dense matrices, in extended precision."""

import math
from functools import cache
from itertools import pairwise

import mpmath
import numpy as np
from scipy import fft, linalg, signal

from memlaw import Algebraic, Coefficients, Cyclic, Exponential, Fractional, Mixture, Pole, Seasonal
from tests.twins.precise import mp

LONG = np.longdouble
PI = LONG(str(mp.pi))

# Explicit kernels count as ending here, so tests give them a quick decay.
SUPPORT = 2**15

_NODES, _WEIGHTS = np.array(
    [[LONG(str(each)) for each in pair] for pair in mpmath.calculus.quadrature.GaussLegendre(mp).calc_nodes(4, 120)]
).T


def _angle(frequency):
    return PI if frequency == math.pi else LONG(frequency)


def as_cyclic(law):
    """The law by its poles and ARMA terms, or None for one that is given by its kernel."""
    if isinstance(law, Fractional):
        return Cyclic([Pole(0, law.d)])
    if isinstance(law, Seasonal):
        return Cyclic([Pole(math.pi * (2 * k / law.period), law.d) for k in range(law.period // 2 + 1)])
    return law if isinstance(law, Cyclic) else None


def mode_coefficients(modes, count):
    weights, phases = modes.polar
    steps = np.arange(count, dtype=LONG)[:, None]
    angles = np.array([_angle(each) for each in modes.frequencies])
    return np.exp(-modes.rates * steps) * np.cos(angles * steps + phases) @ weights.astype(LONG)


def coefficients(law, count):
    """a_1 to a_count."""
    lags = np.arange(1, count + 1, dtype=LONG)
    if isinstance(law, Algebraic):
        return law.c * lags**-law.alpha
    if isinstance(law, Mixture):
        return sum(c * (lags + shift) ** -alpha for c, alpha, shift in law.terms)
    if isinstance(law, Exponential):
        return mode_coefficients(law.kernel, count)
    if isinstance(law, Coefficients):
        return np.pad(np.array(law.values, dtype=LONG), (0, count))[:count]
    if isinstance(law, Seasonal):
        season = np.append(0, coefficients(Fractional(law.d), count))
        return np.where(lags % law.period, 0, season[(lags // law.period).astype(int)])
    cyclic = as_cyclic(law)
    series = np.append(LONG(1), 0 * lags)
    for frequency, d in cyclic.poles:
        binomial = np.cumprod(np.append(1, (lags - 1 - d) / lags))
        factor = binomial * np.exp(1j * _angle(frequency) * np.append(0, lags))
        for each in (factor, factor.conj())[: 1 + (0 < frequency < math.pi)]:
            series = signal.fftconvolve(series, each)[: count + 1]
    return -signal.lfilter(np.append(1, np.negative(cyclic.ar)), np.append(1, cyclic.ma), series.real)[1:]


class Circle:
    """Gauss–Legendre panels on [0, π] that shrink towards each anchor, and follow z^degree."""

    def __init__(self, anchors, degree=0):
        self.anchors, self.offsets, self.weights = [], [], []
        depths = np.append(np.arange(0, 60, 2), np.geomspace(60, 10_000, 14)).astype(LONG)
        for left, right in pairwise(map(_angle, sorted({0.0, math.pi, *anchors}))):
            half = (right - left) / 2
            even = np.linspace(0, half, 2 + int(half * (degree + 30) / 12))
            logs, log_weights = _panels(depths)
            outer, outer_weights = _panels(even[1:])
            offsets = np.append(even[1] * np.exp(-logs), outer)
            weights = np.append(even[1] * np.exp(-logs) * log_weights, outer_weights) / PI
            self.anchors += [np.full(len(offsets), left), np.full(len(offsets), right)]
            self.offsets += [offsets, -offsets]
            self.weights += [weights, weights]
        self.anchors, self.offsets, self.weights = map(np.concatenate, (self.anchors, self.offsets, self.weights))
        self.frequencies = self.anchors + self.offsets
        self.z = np.exp(-1j * self.frequencies)

    def one_minus(self, angle, rate=0.0):
        """1 − x·z for x = exp(−rate + i·angle)."""
        turn = angle - self.anchors
        return -np.expm1(1j * (np.where(turn == -2 * PI, 0, turn) - self.offsets) - LONG(rate))

    def whitening(self, law):
        law = as_cyclic(law)
        values = np.polyval(np.append(np.negative(law.ar)[::-1], 1), self.z) / np.polyval([*law.ma[::-1], 1], self.z)
        for frequency, d in law.poles:
            for angle in (_angle(frequency), -_angle(frequency))[: 1 + (0 < frequency < math.pi)]:
                values = values * self.one_minus(angle) ** LONG(d)
        return values

    def transfer(self, modes):
        """Σ b_j·z^j."""
        total = 0 * self.z
        for weight, phase, rate, frequency in zip(*modes.polar, modes.rates, modes.frequencies, strict=True):
            for sign in (1, -1):
                turn = np.exp(1j * sign * LONG(phase))
                total += weight / 2 * turn / self.one_minus(sign * _angle(frequency), rate)
        return self.z * total


def _panels(edges):
    radii = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + radii * (1 + _NODES)).ravel(), (radii * _WEIGHTS).ravel()


def circle_of(*laws, anchors=(), degree=0):
    for law in map(as_cyclic, laws):
        roots = np.append(np.roots([1, *np.negative(law.ar)]), np.roots([1, *law.ma]))
        anchors = [*anchors, *(pole.frequency for pole in law.poles), *np.abs(np.angle(roots)).tolist()]
    return Circle(anchors, degree)


@cache
def autocovariances(law, count):
    """Lags 0 to count of the law's process, at unit innovation variance."""
    if not as_cyclic(law):
        side = 1 if law.reads_innovations else -1
        spectrum = np.abs(fft.rfft(np.append(1, side * coefficients(law, SUPPORT)), 4 * SUPPORT)) ** (2 * side)
        return fft.irfft(spectrum)[: count + 1]
    circle = circle_of(law, degree=count)
    terms, sums = circle.weights / np.abs(circle.whitening(law)) ** 2 + 0j, []
    for _ in range(count + 1):
        sums.append(terms.real.sum())
        terms *= circle.z
    return np.array(sums)


def durbin(covariances):
    """The last predictor's weights, every partial autocorrelation, and V_0 to V_n."""
    weights, partials, variances = covariances[:0], [], [covariances[0]]
    for order in range(1, len(covariances)):
        partials.append((covariances[order] - weights @ covariances[order - 1 : 0 : -1]) / variances[-1])
        weights = np.append(weights - partials[-1] * weights[::-1], partials[-1])
        variances.append(variances[-1] * (1 - partials[-1] ** 2))
    return weights, np.array(partials), np.array(variances)


def kl(law, reference, length):
    own, other = (
        each.variance * linalg.toeplitz(autocovariances(each, length - 1).astype(float)) for each in (law, reference)
    )
    excess = linalg.eigvalsh(own - other, other)
    return float(np.sum(excess - np.log1p(excess)) / 2)


def risk_of_coefficients(law, values):
    """The mean squared error of predicting with these weights, less the innovation variance."""
    if law.reads_innovations:
        return float(np.sum((coefficients(law, SUPPORT) - np.pad(values, (0, SUPPORT - len(values)))) ** 2))
    taps = np.append(LONG(1), -values)
    products = np.correlate(taps, taps, "full")[len(values) :]
    covariances = autocovariances(law, len(values))
    return float(2 * products @ covariances - products[0] * covariances[0] - 1)


def risk_of_modes(law, modes):
    """Uncut."""
    if as_cyclic(law):
        circle = circle_of(law, anchors=modes.frequencies.tolist())
        return float(circle.weights @ np.abs((1 - circle.transfer(modes)) / circle.whitening(law) - 1) ** 2)
    kernel = coefficients(law, SUPPORT)
    errors = kernel - mode_coefficients(modes, SUPPORT)
    if law.reads_innovations:
        return float(errors @ errors)
    ratio = fft.fft(errors, 4 * SUPPORT) / fft.fft(np.append(1, -kernel), 4 * SUPPORT)
    return float(np.mean(np.abs(ratio) ** 2))


def risk_of_law(law, candidate):
    circle = circle_of(law, candidate)
    return float(circle.weights @ np.abs(circle.whitening(candidate) / circle.whitening(law) - 1) ** 2)


def targets(lead, predict, differences):
    """What is forecast, as rows of weights on the coming values of the differenced series."""
    rows = np.linalg.matrix_power(np.tri(lead), differences)
    return {"value": rows[-1:], "mean": rows.mean(axis=0)[None], "path": rows}[predict]


def window_ahead(law, context, lead, predict, covariances=None):
    """The best error from the whole past, the gap of a window, and its weights, by solving the normal equations."""
    rows, kernel = targets(lead, predict, law.differences).astype(LONG), law.first_coefficients(lead + context)
    impulse = np.eye(1, lead, dtype=LONG)[0]
    shocks = np.append(1, kernel) if law.reads_innovations else signal.lfilter([1], np.append(1, -kernel), impulse)
    best = np.mean(np.sum((rows @ np.tril(linalg.toeplitz(shocks[:lead]))) ** 2, axis=1))
    covariances = autocovariances(law, context + lead) if covariances is None else covariances
    later = np.add.outer(np.arange(lead), np.arange(context))
    cross = rows @ (kernel if law.reads_innovations else covariances[1:])[later]
    gram = np.eye(context) if law.reads_innovations else covariances[abs(later[0] - later[0][:, None])]
    weights = np.linalg.solve(gram.astype(float), cross.T.astype(float)).T
    total = np.sum(rows @ linalg.toeplitz(covariances[:lead]) * rows)
    error = (total - np.sum(weights * (2 * cross - weights.astype(LONG) @ gram))) / len(rows)
    return float(best), float(error - best), weights
