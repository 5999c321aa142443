"""Where a series' level most likely shifts. Whether it does is for the choice of a model to say."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from memlaw.numerics.arrays import Floats
from memlaw.series.autoregression import Autoregression
from memlaw.series.regressors import Regressors

# A level must last this many steps, or it is only a run of large values.
_SHORTEST_LEVEL = 8
# A longer autoregression would pass the shifts that are still in the series off as its own.
_ORDER = 2


@dataclass(frozen=True, eq=False)
class Levels:
    """The `values` of a series at the `times` that were observed. The filters pass over the gaps."""

    values: Floats
    times: NDArray[np.intp]

    def without(self, regressors: Regressors) -> Floats:
        """The values less their line and their steps. The steps' heights allow for the correlation of the rest."""
        rows = self._rows(regressors)
        rest = self.values - _coefficients(rows, self.values) @ rows
        if not regressors.breaks:
            return rest
        steps = rows[regressors.terms :]
        filtered = _filtered(np.vstack([rows[:1], steps, rest]), Autoregression.of_order(rest, _ORDER))
        return rest - _coefficients(filtered[:-1], filtered[-1])[1:] @ steps

    def local_inflations(self, rest: Floats, regressors: Regressors) -> Floats:
        """For each step's height, the sandwich variance over the usual one. A volatile spell can pass for a level.

        So can one large shock to a persistent series, as a flood is. A step that rests on its first value is therefore
        held against the largest of the other shocks, and not against a Gaussian one.
        """
        fit = Autoregression.of_order(rest, _ORDER)
        rows, squares = _filtered(self._rows(regressors), fit), fit.errors(rest) ** 2
        weights = (np.linalg.pinv(rows @ rows.T) @ rows)[regressors.terms :] ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        largest = weights.max(axis=1) * squares.max() / math.log(len(squares))
        return np.maximum(weights @ squares, largest) / squares.mean()

    def with_another_break(self, regressors: Regressors) -> Regressors | None:
        """Plain least squares places the new break. The newest three are then placed again, with the filter."""
        if (time := self._best_time(regressors, Autoregression(np.empty(0), 0.0))) is None:
            return None
        breaks = [time, *regressors.breaks]
        fit = Autoregression.of_order(self.without(replace(regressors, breaks=tuple(breaks))), _ORDER)
        for index in range(min(len(breaks), 3)):
            others = replace(regressors, breaks=(*breaks[:index], *breaks[index + 1 :]))
            breaks[index] = self._best_time(others, fit) or breaks[index]
        return replace(regressors, breaks=tuple(breaks))

    def _best_time(self, regressors: Regressors, fit: Autoregression) -> int | None:
        """Where one more step explains most of the filtered series. Cumulative sums try every place at once."""
        length, taps = len(self.values), fit.taps
        rows = _filtered(np.vstack([self._rows(regressors), self.values]), fit)
        sizes, axes = np.linalg.eigh(rows[:-1] @ rows[:-1].T)
        basis = (axes / np.sqrt(np.maximum(sizes, 1e-12 * sizes[-1]))).T @ rows[:-1]
        rest = rows[-1] - (basis @ rows[-1]) @ basis

        def products_with_steps(row: Floats) -> Floats:
            return np.cumsum(np.convolve(row[::-1], taps))[::-1]

        response = np.full(length, taps.sum())
        response[: len(taps)] = np.cumsum(taps)
        energies = np.cumsum(response**2)[::-1] - sum(products_with_steps(row) ** 2 for row in basis)
        gains = products_with_steps(rest) ** 2 / np.maximum(energies, 1e-9)
        for each in np.searchsorted(self.times, [0, *regressors.breaks, np.inf]):
            gains[max(each - _SHORTEST_LEVEL + 1, 0) : each + _SHORTEST_LEVEL] = 0
        return int(self.times[gains.argmax()]) or None

    def _rows(self, regressors: Regressors) -> Floats:
        rows = regressors.rows(self.times.astype(float), 0)
        rows[1 : regressors.terms] /= self.times[-1]
        return rows


def _filtered(rows: Floats, fit: Autoregression) -> Floats:
    return np.array([np.convolve(row, fit.taps, "valid") for row in rows])


def _coefficients(rows: Floats, values: Floats) -> Floats:
    return np.linalg.lstsq(rows @ rows.T, rows @ values)[0]
