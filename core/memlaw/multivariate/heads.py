"""Temporal heads: the scalar kernels k_q(j) that all pairs of series share."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between
from memlaw.kernels.modes import FASTEST_RATE
from memlaw.laws.kinds import LawLike, as_kernel
from memlaw.multivariate.grid import SIDES, Grid, slices
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.panels import Panels
from memlaw.printing import Result

MOST_HEADS = 64
MOST_LAGS = 2048
MOST_MODES = 512
SLOWEST_RATE = 1e-30

# A power law is followed over this many decades of rates. One more mode carries the sum of the rest.
_DECADES = 16


class Heads(Result, eq=False):
    """The shapes in time that a matrix memory is built from.

    A head is one sequence of weights k_q(j) over the lags j = 1, 2, …, which all pairs of series share (App. F):

        k_q(j) = taps[j − 1, q] + Σ_m mixing[m, q]·(signs[m]·exp(−rates[m]))^(j−1)

    Build heads with `exponential` or `of_laws`, which check their input. ``len(heads)`` counts them.

    Attributes
    ----------
    taps : ndarray
        Lags × heads: weights that are given lag by lag.
    rates : ndarray
        The rate of each decay that some head uses.
    signs : ndarray
        1 for each decay, or −1 if it alternates.
    mixing : ndarray
        Decays × heads: the weight of each decay in each head.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> heads = multivariate.Heads.exponential([0.1, 1.0])
    >>> heads.first(3).round(3)
    array([[1.   , 1.   ],
           [0.905, 0.368],
           [0.819, 0.135]])
    """

    taps: Floats
    rates: Floats
    signs: Floats
    mixing: Floats

    @classmethod
    def exponential(cls, rates: ArrayLike, signs: ArrayLike = 1.0) -> "Heads":
        """Heads of one decay each: k(j) = (sign·exp(−rate))^(j−1).

        Parameters
        ----------
        rates : array_like
            From 1 to 64 positive rates. A head remembers about 1/rate steps.
        signs : array_like
            1, or −1 for a head that alternates. Give one for all heads, or one for each.

        Returns
        -------
        Heads

        Examples
        --------
        >>> from memlaw import multivariate
        >>> multivariate.Heads.exponential([0.5], signs=-1).first(3).ravel().round(3)
        array([ 1.   , -0.607,  0.368])
        """
        rates = np.asarray(rates, dtype=float)
        _require_count("rates", len(rates))
        for index, rate in enumerate(rates.tolist()):
            if rate <= 0:
                cause = f"A head with rate {rate:g} never decays."
                raise InputError("unstable_candidate", f"rates[{index}]", cause, "Give positive rates.")
            require_between(f"rates[{index}]", rate, SLOWEST_RATE, 1e300)
        signs = np.asarray(signs, dtype=float) * np.ones(len(rates))
        return cls(np.empty((0, len(rates))), np.minimum(rates, FASTEST_RATE), signs, np.eye(len(rates)))

    @classmethod
    def of_taps(cls, taps: Floats) -> "Heads":
        return cls(taps, np.empty(0), np.empty(0), np.empty((0, taps.shape[1])))

    @classmethod
    def of_laws(cls, laws: Sequence[LawLike]) -> "Heads":
        """Heads that are the kernels of scalar laws.

        A power law is followed for 10¹⁶ lags, and one slower decay carries the rest of its sum.

        Parameters
        ----------
        laws : sequence of Law, SDK law or dict
            From 1 to 64 laws. Each kernel must be finite, or a mixture of real decays with a finite sum.

        Returns
        -------
        Heads

        Raises
        ------
        InputError
            If a kernel is zero, is of another form, or has over 2,048 lags, or if they take over 512 decays in all.

        Examples
        --------
        >>> import memlaw
        >>> from memlaw import multivariate
        >>> multivariate.Heads.of_laws([memlaw.Fractional(0.3), memlaw.Coefficients([0, 1])]).first(2).round(3)
        array([[0.3  , 0.   ],
               [0.105, 1.   ]])
        """
        _require_count("heads", len(laws))
        heads = cls.joined([_of_law(law, f"heads[{index}]") for index, law in enumerate(laws)])
        if len(heads.rates) > MOST_MODES:
            cause = f"The heads take {len(heads.rates):,} distinct decays."
            raise InputError("too_long", "heads", cause, f"Use at most {MOST_MODES}.")
        return heads

    @classmethod
    def joined(cls, parts: Sequence["Heads"]) -> "Heads":
        """All their heads, with equal modes merged."""
        keys, places = np.unique(np.concatenate([each.rates + 1j * each.signs for each in parts]), return_inverse=True)
        taps = np.zeros((max(each.lags for each in parts), sum(map(len, parts))))
        mixing = np.zeros((len(keys), taps.shape[1]))
        head = mode = 0
        for each in parts:
            taps[: each.lags, head : head + len(each)] = each.taps
            np.add.at(mixing[:, head : head + len(each)], places[mode : mode + len(each.rates)], each.mixing)
            head, mode = head + len(each), mode + len(each.rates)
        return cls(taps, keys.real.copy(), keys.imag.copy(), mixing)

    def __len__(self) -> int:
        return self.taps.shape[1]

    def __matmul__(self, weights: Floats) -> "Heads":
        """A combination of the heads for each column."""
        return Heads(self.taps @ weights, self.rates, self.signs, self.mixing @ weights)

    @property
    def lags(self) -> int:
        return len(self.taps)

    @property
    def losses(self) -> Floats:
        """1 − decay, which keeps the digits that a slow decay would round away."""
        return np.where(self.signs > 0, -np.expm1(-self.rates), 1 + np.exp(-self.rates))

    def _powers(self, exponents: Floats) -> Floats:
        return self.signs ** exponents[:, None] * np.exp(-np.outer(exponents, self.rates))

    def first(self, count: int) -> Floats:
        """k(1) to k(count), with a column for each head."""
        values = self._powers(np.arange(float(count))) @ self.mixing
        values[: self.lags] += self.taps[:count]
        return values

    def panels(self) -> list[Panels]:
        """For each side of a `Grid`, panels that resolve the modes and the lags."""
        lowest, no_peaks = [self.rates[self.signs == side].min(initial=1.0) / 2 for side in SIDES], np.empty(0)
        return [Panels.graded(low, math.pi / 2, no_peaks, from_zero=True, degree=self.lags, ratio=2) for low in lowest]

    def response(self, grid: Grid) -> Complexes:
        """Σ k(j)·z^(j−1), with a row for each frequency."""
        pieces = grid.pieces(len(self.rates))
        values = np.concatenate([each.one_pole(self.rates, self.signs) @ self.mixing for each in pieces])
        return values + grid.polynomials(self.taps) if self.lags else values

    def term_sizes(self, grid: Grid) -> Floats:
        """What the response would be if nothing in it cancelled. Its rounding error is in proportion to this."""
        modes = np.abs(grid.one_pole(self.rates, self.signs)) @ np.abs(self.mixing)
        return modes + np.sqrt(np.arange(1, self.lags + 1)) @ np.abs(self.taps)

    def filtered(self, series: Floats, states: Floats | None = None) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows, each with its times × heads × series regressors. `states`, from 0, ends after the last row."""
        # Imported here because loading numba takes longer than most answers.
        from memlaw.multivariate.steps import filter_series

        series, taps, mixing = map(np.ascontiguousarray, (series, self.taps, self.mixing))
        states = np.zeros((len(self.rates), series.shape[1])) if states is None else states
        for rows in slices(len(series), len(self) * series.shape[1]):
            out = np.empty((len(series[rows]), len(self), series.shape[1]))
            filter_series(series, rows.start, taps, self.losses, mixing, states, out)
            yield rows, out

    @cached_property
    def coordinates(self) -> Floats:
        """The heads in an orthonormal basis of sequences. A Gram matrix would lose half the digits."""
        if not len(self.rates):
            return self.taps
        tail = Heads(self.taps[:0], self.rates, self.signs, self._powers(np.array([float(self.lags)])).T * self.mixing)
        grid = Grid.of(tail.panels())
        samples = np.sqrt(grid.weights)[:, None] * tail.response(grid)
        return np.vstack([self.first(self.lags), np.linalg.qr(np.vstack([samples.real, samples.imag]), mode="r")])

    @property
    def norms(self) -> Floats:
        return np.linalg.norm(self.coordinates, axis=0)


def _require_count(field: str, count: int) -> None:
    if not 1 <= count <= MOST_HEADS:
        code = "too_long" if count else "too_short"
        raise InputError(code, field, f"There are {count:,} heads.", f"Give from 1 to {MOST_HEADS}.")


def _of_law(given: LawLike, field: str) -> Heads:
    law = as_kernel(given, field)
    if law.differences:
        raise InputError("not_applicable", field, "A head has no differences.", "Leave them out.")
    if law.is_zero:
        raise InputError("out_of_range", field, "This head is zero at every lag.", "Leave it out.")
    kernel = law.summable_expansion(_DECADES)
    if kernel is None or kernel.modes.paired.any() or (kernel.degree and len(kernel.modes)):
        cause = "A head must be a finite kernel, or a mixture of real decays with a finite sum, and this one is not."
        raise InputError("not_applicable", field, cause, "Give its first lags as coefficients.")
    if kernel.degree > MOST_LAGS:
        raise InputError("too_long", field, f"It has {kernel.degree:,} lags.", f"Give at most {MOST_LAGS:,}.")
    modes = kernel.modes
    require_between(f"{field}.rates", float(modes.rates.min(initial=1)), SLOWEST_RATE, math.inf)
    rates, signs = np.minimum(modes.rates, FASTEST_RATE), np.cos(modes.frequencies)
    return Heads(kernel.head[:, None], rates, signs, modes.weights.real[:, None])
