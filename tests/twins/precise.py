"""The paper's formulas, evaluated as written in mpmath with enough digits to survive their cancellation."""

from functools import cache

import mpmath

from memlaw import Fractional

mp = mpmath.mp.clone()
mp.dps = 110


def prediction_variance(d, context):
    d = mp.mpf(d)
    return mp.exp(mp.loggamma(context + 1) + mp.loggamma(context + 1 - 2 * d) - 2 * mp.loggamma(context + 1 - d))


def log_determinant(d, length):
    """Σ log V_L over L < length, telescoped into Barnes G functions."""
    d = mp.mpf(d)
    return sum(
        power * (mp.log(mp.barnesg(length + 1 - shift)) - mp.log(mp.barnesg(1 - shift)))
        for power, shift in [(1, 0), (1, 2 * d), (-2, d)]
    )


def coefficient(law, lag):
    if isinstance(law, Fractional):
        d = mp.mpf(law.d)
        return d * mp.gammaprod([lag - d], [1 - d, lag + 1])
    return law.c * mp.mpf(lag) ** -law.alpha


@cache
def _polylog_series(alpha):
    # The nudge avoids the poles that cancel at whole α.
    alpha = mp.mpf(alpha) + mp.mpf("1e-45")
    return alpha, mp.gamma(1 - alpha), [mp.zeta(alpha - k) / mp.factorial(k) for k in range(130, -1, -1)]


def polylog(alpha, rate):
    """Σ j^−α·exp(−rate·j), for a real or imaginary rate."""
    if mp.re(rate) > 2:
        return mp.fsum(mp.exp(-rate * j) * mp.mpf(j) ** -alpha for j in range(1, 70))
    alpha, front, series = _polylog_series(alpha)
    total = 0
    for term in series:
        total = term - total * rate
    return front * rate ** (alpha - 1) + total


def transfer(law, frequency):
    """Σ a_j·z^j at z = exp(−iω)."""
    if isinstance(law, Fractional):
        return 1 - (-mp.expm1(-1j * frequency)) ** law.d
    return law.c * polylog(law.alpha, 1j * frequency)


def spectrum(law, frequency):
    return 1 if law.reads_innovations else abs(1 - transfer(law, frequency)) ** -2


@cache
def _circle_rule(depth):
    """Gauss–Legendre panels in log ω from exp(−depth) to 1, then even ones up to π."""
    unit = mpmath.calculus.quadrature.GaussLegendre(mp).calc_nodes(4, 120)
    rule = [(point := mp.exp(centre + x), w * point) for centre in range(-1, -depth, -2) for x, w in unit]
    radius = (mp.pi - 1) / 8
    return rule + [(1 + radius * (k + x), w * radius) for k in (1, 3, 5, 7) for x, w in unit]


def circle_mean(function, depth=70):
    """The mean of an even function over the unit circle."""
    return mp.fsum(weight * function(point) for point, weight in _circle_rule(depth)) / mp.pi


@cache
def _tabulated(function, law):
    return cache(lambda frequency: function(law, frequency))


@cache
def autocovariance(law, lag):
    """Of the input that the kernel reads."""
    if law.reads_innovations:
        return mp.mpf(lag == 0)
    if isinstance(law, Fractional):
        d = mp.mpf(law.d)
        return mp.gammaprod([1 - 2 * d, lag + d], [d, 1 - d, lag + 1 - d])
    return circle_mean(lambda frequency: _tabulated(spectrum, law)(frequency) * mp.cos(lag * frequency))


@cache
def moving_average_autocovariance(law, lag):
    """Of (1 + Σ a_j·B^j)·ε."""
    return circle_mean(lambda frequency: abs(1 + _tabulated(transfer, law)(frequency)) ** 2 * mp.cos(lag * frequency))


def toeplitz_log_determinant(covariance, size):
    return (
        mp.log(mp.det(mp.matrix([[covariance(abs(i - k)) for i in range(size)] for k in range(size)]))) if size else 0
    )


def zero_risk(law):
    return mp.mpf(law.c) ** 2 * mp.zeta(2 * mp.mpf(law.alpha)) if law.reads_innovations else autocovariance(law, 0) - 1


def risk_of_coefficients(law, values):
    """‖a‖² − 2⟨a, b⟩ + ‖b‖², where the Yule–Walker equations give the cross term."""
    size = len(values)
    cross = mp.fsum(
        value * (coefficient(law, lag) if law.reads_innovations else autocovariance(law, lag))
        for lag, value in enumerate(values, start=1)
    )
    own = mp.fsum(
        (2 if lag else 1) * autocovariance(law, lag) * mp.fdot(values[lag:], values[: size - lag])
        for lag in range(1 if law.reads_innovations else size)
    )
    return zero_risk(law) - 2 * cross + own


def risk_of_modes(law, weights, rates):
    """The risk of Σ w·exp(−rate·(j−1)), uncut. Complex modes come in conjugate pairs."""
    weights, rates = [mp.convert(w) for w in weights], [mp.convert(rate) for rate in rates]
    decays = [mp.exp(-rate) for rate in rates]
    if law.reads_innovations:
        crosses = [law.c * polylog(law.alpha, rate) / x for rate, x in zip(rates, decays, strict=True)]
        halves = [mp.mpf(0.5)] * len(decays)
    elif isinstance(law, Fractional):
        d = mp.mpf(law.d)
        crosses = [autocovariance(law, 1) * mp.hyp2f1(1, 1 + d, 2 - d, x) for x in decays]
        halves = [autocovariance(law, 0) / 2 + x * cross for x, cross in zip(decays, crosses, strict=True)]
    else:
        return _risk_by_quadrature(law, weights, decays)
    modes = list(zip(weights, decays, halves, strict=True))
    own = mp.fsum(w * v * (f + g) / (1 - x * y) for w, x, f in modes for v, y, g in modes)
    return mp.re(zero_risk(law) - 2 * mp.fdot(weights, crosses) + own)


def _risk_by_quadrature(law, weights, decays):
    def integrand(frequency):
        z = mp.expj(-frequency)
        target = _tabulated(transfer, law)(frequency)
        fitted = z * mp.fsum(w / (1 - x * z) for w, x in zip(weights, decays, strict=True))
        return abs((target - fitted) / (1 - target)) ** 2

    return circle_mean(integrand)


def risk_of_law(law, candidate, depth):
    return circle_mean(
        lambda frequency: (
            spectrum(law, frequency) * abs(transfer(law, frequency) - transfer(candidate, frequency)) ** 2
        ),
        depth,
    )
