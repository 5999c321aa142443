"""Running a matrix memory forward: on noise to simulate, and on nothing to forecast."""

from collections import deque

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from memlaw.errors import InputError, require_whole
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.memory import MatrixMemory, checked_array, checked_series
from memlaw.multivariate.spectrum import Spectrum
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result

LONGEST_HORIZON = 1000


class Forecast(Result, eq=False):
    """Forecasts of several series, with a row for each step ahead and a column for each series.

    Attributes
    ----------
    means : ndarray
        The expected values.
    standard_errors : ndarray
        Their errors, which take the memory as known.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of_coefficients([[[0.5, 0.1], [0, 0.3]]])
    >>> multivariate.forecast(memory, [[2, 1]], horizon=2, mean=[0, 0]).standard_errors.round(3)
    array([[1.   , 1.   ],
           [1.122, 1.044]])
    """

    means: Floats
    standard_errors: Floats

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The Gaussian prediction interval of each series at each step.

        Parameters
        ----------
        level : float
            The chance that an interval holds its value, between 0 and 1.

        Returns
        -------
        lower, upper : ndarray
            Each in the shape of `means`.

        Examples
        --------
        >>> from memlaw import multivariate
        >>> memory = multivariate.MatrixMemory.of_coefficients([[[0.5, 0.1], [0, 0.3]]])
        >>> lower, upper = multivariate.forecast(memory, [[2, 1]], mean=[0, 0]).interval()
        >>> lower.round(2), upper.round(2)
        (array([[-0.86, -1.66]]), array([[3.06, 2.26]]))
        """
        if not 0 < level < 1:
            raise InputError("out_of_range", "level", f"{level} is out of range.", "Give a number between 0 and 1.")
        margins = -special.ndtri((1 - level) / 2) * self.standard_errors
        return self.means - margins, self.means + margins


def simulate(memory: MatrixMemory, length: int, *, seed: int) -> Floats:
    """Draw a Gaussian path of several series with a given memory.

    The path is stationary from its first row. Its past is drawn from the spectrum, so no head needs a burn-in.

    Parameters
    ----------
    memory : MatrixMemory
        A stable autoregression.
    length : int
        The number of rows.
    seed : int
        The same seed gives the same path.

    Returns
    -------
    ndarray
        A row for each time and a column for each series. The mean is 0.

    Raises
    ------
    InputError
        If the memory is unstable, or reads innovations.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
    >>> multivariate.simulate(memory, 1000, seed=0).shape
    (1000, 2)
    """
    memory.require_observations("memory", "A simulation")
    require_whole("length", length, 1, 10**8)
    random, heads, size = np.random.default_rng(seed), memory.heads, memory.dimension
    past, states = np.zeros((heads.lags, size)), np.zeros((len(heads.rates), size))
    spectrum = Spectrum.of(memory)
    for grid in spectrum.grid.pieces(size**2 + heads.lags + len(heads.rates)):
        noise = random.standard_normal((len(grid.offsets), size, 2)) @ np.array([[1], [1j]])
        waves = np.sqrt(grid.weights)[:, None] * (spectrum.at(grid).root @ noise)[:, :, 0]
        past += (grid.powers(np.arange(float(heads.lags))[::-1]).T @ waves).real
        states += (grid.one_pole(heads.rates, heads.signs).T @ waves).real
    return _continued(memory, past, states, random.standard_normal((length, size)) @ memory.noise_root.T)


def forecast(memory: MatrixMemory, series: ArrayLike, horizon: int = 1, mean: ArrayLike | None = None) -> Forecast:
    """Forecast several series from their memory.

    The series count as having been at their mean before the first row.

    Parameters
    ----------
    memory : MatrixMemory
        A stable autoregression, such as that of a `fit`.
    series : array_like
        A row for each time, oldest first, and a column for each series. No value may be missing.
    horizon : int
        How many steps ahead, up to 1,000.
    mean : array_like, optional
        Of each series. By default, that of the given rows.

    Returns
    -------
    Forecast

    Raises
    ------
    InputError
        If the memory is unstable, reads innovations, or is about another number of series.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of_coefficients([[[0.5, 0.1], [0, 0.3]]])
    >>> multivariate.forecast(memory, [[2, 1]], horizon=2, mean=[0, 0]).means.round(2)
    array([[1.1 , 0.3 ],
           [0.58, 0.09]])
    """
    memory.require_observations("memory", "A forecast")
    require_whole("horizon", horizon, 1, LONGEST_HORIZON)
    values, heads, size = checked_series(series), memory.heads, memory.dimension
    memory.require_dimension("series", values.shape[1])
    centre = values.mean(axis=0) if mean is None else checked_array("mean", mean, 1)
    memory.require_dimension("mean", len(centre))
    Spectrum.of(memory)  # Refuses an unstable memory.

    states = np.zeros((len(heads.rates), size))
    modes_alone = Heads(np.empty((0, 1)), heads.rates, heads.signs, np.zeros((len(heads.rates), 1)))
    deque(modes_alone.filtered(values - centre, states), maxlen=0)
    means = _continued(memory, values[max(len(values) - heads.lags, 0) :] - centre, states, np.zeros((horizon, size)))
    impulses = (np.vstack([shock, np.zeros((horizon - 1, size))]) for shock in memory.noise_root.T)
    squares = sum(_continued(memory, values[:0], 0 * states, each) ** 2 for each in impulses)
    return Forecast(centre + means, np.sqrt(np.cumsum(squares, axis=0)))


def _continued(memory: MatrixMemory, past: Floats, states: Floats, noise: Floats) -> Floats:
    # Imported here because loading numba takes longer than most answers.
    from memlaw.multivariate.steps import extend

    heads, values = memory.heads, np.vstack([past, noise])
    used = heads.mixing.any(axis=0)
    arrays = memory.combine(heads.taps).real, heads.mixing[:, used], memory.matrices[used]
    taps, mixing, matrices = map(np.ascontiguousarray, arrays)
    extend(values, len(past), taps, heads.losses, mixing, matrices, states)
    return values[len(past) :]
