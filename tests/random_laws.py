"""A seeded law of every kind."""

import math

import numpy as np
import pytest

from memlaw import Coefficients, Cyclic, Exponential, Mixture, Modes, Pole, Seasonal, Term
from tests.twins import dense


def _polynomial(rng, order):
    """Its terms after the leading 1, with real and complex roots outside the circle."""
    pairs = rng.integers(0, order // 2 + 1)
    upper = rng.uniform(0.2, 0.95, pairs) * np.exp(1j * rng.uniform(0, math.pi, pairs))
    return np.atleast_1d(np.poly([*upper, *upper.conj(), *rng.uniform(-0.95, 0.95, order - 2 * pairs)])).real[1:]


def _with_arma(rng, poles, most):
    return Cyclic(poles, -_polynomial(rng, rng.integers(0, most + 1)), _polynomial(rng, rng.integers(0, most + 1)))


def _memory(rng):
    return rng.uniform(-0.49, 0.49)


def arfima(rng):
    return _with_arma(rng, [Pole(0, _memory(rng))], 3)


def arma(rng):
    return Cyclic([], -_polynomial(rng, rng.integers(0, 4)), _polynomial(rng, rng.integers(1, 4)))


def poles(rng):
    frequencies = rng.permutation([0, math.pi, *rng.uniform(0.01, 3.13, 2)])[: rng.integers(1, 4)]
    return _with_arma(rng, [Pole(each, _memory(rng)) for each in frequencies], 1)


def merging(rng):
    first = rng.choice([0, rng.uniform(0.1, 3)])
    return Cyclic(
        [Pole(first, rng.uniform(-0.2, 0.2)), Pole(first + 10 ** rng.uniform(-9, -2), rng.uniform(-0.1, 0.14))]
    )


def seasonal(rng):
    return Seasonal(_memory(rng), int(rng.integers(2, 8)))


def _scaled(rng, build):
    """Small enough to be a stable autoregression, and an invertible moving average."""
    size = float(np.abs(dense.coefficients(build(1.0, "innovations"), 4096)).sum())
    return build(rng.uniform(0.3, 0.95) / size, str(rng.choice(["innovations", "observations"])))


def mixture(rng):
    terms = [(rng.normal(0.5), rng.uniform(3.5, 6), rng.uniform(-0.5, 3)) for _ in range(rng.integers(1, 4))]
    return _scaled(rng, lambda scale, reads: Mixture([Term(scale * c, *rest) for c, *rest in terms], reads))


def modes(rng, count):
    frequencies = rng.choice([0, 0, math.pi, *rng.uniform(0, math.pi, 2)], count)
    return Modes.of(rng.normal(size=count), 10 ** rng.uniform(-2, 0.5, count), frequencies, rng.uniform(-1, 1, count))


def exponential(rng):
    kernel = modes(rng, rng.integers(3, 9))
    return _scaled(rng, lambda scale, reads: Exponential(kernel.times(scale), input=reads))


def coefficients(rng):
    count = rng.choice([7, 40, 300])
    values = rng.normal(size=count) / np.arange(1, count + 1)
    return _scaled(rng, lambda scale, reads: Coefficients(scale * values, reads))


SPECTRAL = [arfima, arma, poles, merging, seasonal]
EXPLICIT = [mixture, exponential, coefficients]


def draw(kind, seed):
    return kind(np.random.default_rng([seed, len(kind.__name__)]))


def each_law(seeds, kinds=(*SPECTRAL, *EXPLICIT)):
    """Runs a test on so many laws of each kind."""
    laws = [pytest.param(draw(kind, seed), id=f"{kind.__name__}{seed}") for kind in kinds for seed in range(seeds)]
    return pytest.mark.parametrize("law", laws)
