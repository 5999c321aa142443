"""Where a series' level most likely shifts. Whether it does is for the choice of a model to say."""

from dataclasses import replace

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.series.autoregression import Autoregression
from memlaw.series.regressors import Regressors

# A level must last this many steps, or it is only a run of large values.
_SHORTEST_LEVEL = 8
# A longer autoregression would pass the shifts that are still in the series off as its own.
_ORDER = 2


def without(values: Floats, regressors: Regressors) -> Floats:
    """The series less its line and its steps. The steps' heights allow for the correlation of what is left."""
    rows = _rows(regressors, len(values))
    rest = values - _coefficients(rows, values) @ rows
    if not regressors.breaks:
        return rest
    filtered = _filtered(np.vstack([rows[:1], rows[regressors.terms :], rest]), Autoregression.of_order(rest, _ORDER))
    return rest - _coefficients(filtered[:-1], filtered[-1])[1:] @ rows[regressors.terms :]


def local_inflations(rest: Floats, regressors: Regressors) -> Floats:
    """For each step's height, the sandwich variance over the usual one. A volatile spell can pass for a level."""
    fit = Autoregression.of_order(rest, _ORDER)
    rows, squares = _filtered(_rows(regressors, len(rest)), fit), fit.errors(rest) ** 2
    weights = (np.linalg.pinv(rows @ rows.T) @ rows)[regressors.terms :] ** 2
    return weights @ squares / (weights.sum(axis=1) * squares.mean())


def with_another_break(values: Floats, regressors: Regressors) -> Regressors | None:
    """Plain least squares places the new break, and then each is placed again, allowing for the correlation."""
    position = _best_position(values, regressors, Autoregression(np.empty(0), 0.0))
    if position is None:
        return None
    breaks = [position, *regressors.breaks]
    fit = Autoregression.of_order(without(values, replace(regressors, breaks=tuple(breaks))), _ORDER)
    for index in range(min(len(breaks), 3)):
        others = replace(regressors, breaks=(*breaks[:index], *breaks[index + 1 :]))
        breaks[index] = _best_position(values, others, fit) or breaks[index]
    return replace(regressors, breaks=tuple(breaks))


def _best_position(values: Floats, regressors: Regressors, fit: Autoregression) -> int | None:
    """Where one more step explains most of the filtered series. Cumulative sums try every position at once."""
    length, taps = len(values), fit.taps
    rows = _filtered(np.vstack([_rows(regressors, length), values]), fit)
    sizes, axes = np.linalg.eigh(rows[:-1] @ rows[:-1].T)
    basis = (axes / np.sqrt(np.maximum(sizes, 1e-12 * sizes[-1]))).T @ rows[:-1]
    rest = rows[-1] - (basis @ rows[-1]) @ basis

    def products_with_steps(row: Floats) -> Floats:
        return np.cumsum(np.convolve(row[::-1], taps))[::-1]

    response = np.full(length, taps.sum())
    response[: len(taps)] = np.cumsum(taps)
    energies = np.cumsum(response**2)[::-1] - sum(products_with_steps(row) ** 2 for row in basis)
    gains = products_with_steps(rest) ** 2 / np.maximum(energies, 1e-9)
    for each in (0, *regressors.breaks, length):
        gains[max(each - _SHORTEST_LEVEL + 1, 0) : each + _SHORTEST_LEVEL] = 0
    return int(gains.argmax()) or None


def _rows(regressors: Regressors, length: int) -> Floats:
    rows = regressors.rows(np.arange(float(length)), 0)
    rows[1 : regressors.terms] /= length
    return rows


def _filtered(rows: Floats, fit: Autoregression) -> Floats:
    return np.array([np.convolve(row, fit.taps, "valid") for row in rows])


def _coefficients(rows: Floats, values: Floats) -> Floats:
    return np.linalg.lstsq(rows @ rows.T, rows @ values)[0]
