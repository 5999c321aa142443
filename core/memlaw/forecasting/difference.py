"""Fractional differencing, (1 − B)^d, of a series that is 0 before its start. Its inverse is the same at −d."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between
from memlaw.forecasting.recurrence import Recurrence
from memlaw.kernels.modes import Modes
from memlaw.laws.fractional import Fractional
from memlaw.numerics.arrays import Floats
from memlaw.series.aligned import in_order
from memlaw.series.observations import checked, refusal

# Saved states have one entry for each of these rates, so they must never change. They serve 1e12 steps.
_STEP = 0.21875
_RATES = np.exp(_STEP * np.arange(-220, 22))

_WEAKEST_FRACTION = 1e-100


@dataclass(eq=False)
class Differencer:
    """Does what `difference` does, to a series that comes in pieces, in constant memory.

    Attributes
    ----------
    d : float
        From −2½ to 2½.
    state : ndarray, optional
        All that it remembers. Give a saved one to go on from there.

    Examples
    --------
    >>> import memlaw
    >>> differencer = memlaw.Differencer(0.4)
    >>> _ = differencer.update([1.0])
    >>> memlaw.Differencer(0.4, differencer.state).update([0.0, 0.0]).round(6).tolist()
    [-0.4, -0.12]
    """

    d: float
    state: Floats | None = None

    def __post_init__(self) -> None:
        require_between("d", self.d, -2.5, 2.5)
        self._whole = math.ceil(abs(self.d) - 0.5)
        self._kernel = _kernel(abs(self.d) - self._whole)
        size = self._whole + len(self._kernel)
        self.state = np.zeros(size) if self.state is None else np.array(self.state, dtype=float)
        if self.state.shape != (size,) or not np.isfinite(self.state).all():
            raise InputError("shape_mismatch", "state", "It was not saved for this d.", "Send it back unchanged.")

    def update(self, series: ArrayLike) -> Floats:
        """Take the next piece.

        Parameters
        ----------
        series : array_like
            Oldest value first. None may be missing.

        Returns
        -------
        ndarray
            One output for each value.
        """
        values = checked(in_order(series, may_sort=False))
        if len(gaps := np.flatnonzero(np.isnan(values))):
            raise refusal("It is missing, and every later output depends on it.", "Fill it in.", int(gaps[0]))
        assert self.state is not None
        recurrence = Recurrence(self._kernel, self.state[self._whole :], self.state[: self._whole])
        outputs, after = recurrence.read(values) if self.d >= 0 else recurrence.generate(values)
        self.state = np.append(after.levels, after.states)
        return outputs


def difference(series: ArrayLike, d: float) -> Floats:
    """Apply the fractional difference (1 − B)^d, where B is the lag. The series counts as 0 before its start.

    Parameters
    ----------
    series : array_like
        Oldest value first. None may be missing.
    d : float
        From −2½ to 2½. The opposite d undoes it.

    Returns
    -------
    ndarray
        One output for each value.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.difference([1.0, 0.0, 0.0], 0.4).round(6).tolist()
    [1.0, -0.4, -0.12]
    """
    return Differencer(d).update(series)


def _kernel(fraction: float) -> Modes:
    """Of 1 − (1 − B)^fraction."""
    if abs(fraction) < _WEAKEST_FRACTION:
        return Modes(np.empty(0), np.empty(0))
    weights = _STEP * _RATES * Fractional(min(fraction, math.nextafter(0.5, 0))).density(_RATES)
    # The slowest mode stands for all those below it, which fall geometrically.
    weights[0] /= -math.expm1(-(1 + fraction) * _STEP)
    return Modes(weights, _RATES)
