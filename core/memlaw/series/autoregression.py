"""A plain autoregression of a series. It assumes no law, so it serves to prewhiten, to fill gaps, and as a rival."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from memlaw.numerics.arrays import Floats
from memlaw.prediction.polynomials import predictor_weights

_HIGHEST_ORDER = 50
_VALUES_A_LAG = 10
_VOLATILITY_LAGS = 16
_FILLING_ROUNDS = 12
UNIT_ROOT = 1 - 1e-14


@dataclass(frozen=True, eq=False)
class Autoregression:
    """Of a series less its `level`."""

    partials: Floats
    level: float

    @classmethod
    def of_order(cls, values: Floats, order: int) -> "Autoregression":
        # Imported here because loading numba takes longer than most answers.
        from memlaw.series.likelihoods.scoring import burg

        level = float(values.mean())
        partials = burg(values - level, order)
        if order > 1 and partials[0] > 1 - 1 / len(values):
            # A smooth series leaves Burg's method few digits. A first partial of 1 takes the differences.
            partials = np.append(UNIT_ROOT, -cls.of_order(np.diff(values), order - 1).partials)
        return cls(partials, level)

    @classmethod
    def chosen(cls, values: Floats, price: float, lowest: int = 0, highest: int = _HIGHEST_ORDER) -> "Autoregression":
        """Each lag costs `price` in deviance: 2 for Akaike's criterion, and the log of the length for BIC."""
        longest = cls.of_order(values, max(min(len(values) // _VALUES_A_LAG, highest), lowest))
        scores = np.append(0, np.cumsum(len(values) * np.log1p(-(longest.partials**2)) + price))
        return cls(longest.partials[: lowest + scores[lowest:].argmin()], longest.level)

    @cached_property
    def taps(self) -> Floats:
        """1, and minus the weight of each lag."""
        return np.append(1, -predictor_weights(self.partials))

    @property
    def unit_roots(self) -> int:
        """Up to 2."""
        return int(np.cumprod(self.partials[:2] * [1, -1][: len(self.partials)] >= UNIT_ROOT).sum())

    def errors(self, values: Floats) -> Floats:
        """For the values that have all the lags before them."""
        return np.convolve(values - self.level, self.taps, "valid")


def volatility_inflation(errors: Floats) -> float:
    """By how much clustered volatility raises the variance of an estimate: the sandwich formula over the usual one.

    It is that of the score for d, Σ_t e_t·Σ_k e_(t−k)/k, and serves for ARMA terms too.
    """
    pasts = np.convolve(errors, 1 / np.arange(1, _VOLATILITY_LAGS + 1))[: len(errors) - 1] ** 2
    squares = errors[1:] ** 2
    return max(float(squares @ pasts * len(squares) / max(squares.sum() * pasts.sum(), 1e-300)), 1.0)


def with_gaps_drawn(values: Floats, missing: NDArray[np.intp]) -> Floats:
    """The missing values drawn given the others, since an interpolation is smooth enough to pass for ARMA terms.

    This is the stochastic EM method on an autoregression, with a fixed seed. Least squares with fresh noise as its
    target gives a draw from the conditional law.
    """
    values, rng, length = values.copy(), np.random.default_rng(0), len(values)
    for _ in range(min(2 + math.ceil(50 * len(missing) / length), _FILLING_ROUNDS) if len(missing) else 0):
        fit = Autoregression.chosen(values, math.log(length), lowest=2)
        errors, order = fit.errors(values), len(fit.partials)
        rows = missing[:, None] + np.arange(-order, 1)
        places, lags = np.nonzero((rows >= 0) & (rows < len(errors)))
        effects = scipy.sparse.csc_array((fit.taps[lags], (rows[places, lags], places)), (len(errors), len(missing)))
        targets = errors.std() * rng.standard_normal(len(errors)) - errors
        # The ridge holds a value among the first few, which hardly enters any error, near its interpolation.
        normal = effects.T @ effects + scipy.sparse.diags_array(1.0 * (missing < order), format="csc")
        values[missing] += scipy.sparse.linalg.spsolve(normal, effects.T @ targets, permc_spec="NATURAL")
    return values
