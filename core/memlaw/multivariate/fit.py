"""Fitting a matrix memory to several series (F.3, F.5)."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from memlaw.errors import InputError, require_whole
from memlaw.multivariate.classes import require_width, shared_parameters
from memlaw.multivariate.conditioning import Conditioning, conditioning, diagnose
from memlaw.multivariate.decays import MOST_LEARNED, MOST_LEARNED_REGRESSORS, DecaySearch
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.memory import MatrixMemory, checked_series, inverse_root, is_singular
from memlaw.multivariate.regression import Factors, Moments, Source, require_size, shared_factors, whitener
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result
from memlaw.series.diagnostics import Diagnostic

_MOST_CHOSEN = 6  # BIC tries up to so many heads.
_ROWS_A_REGRESSOR = 3  # Fewer rows than this are refused.
# The slowest learned head fades this many times over the sample, for each series. The regressors of a slower one
# have too few independent values: they fit the sample closely, and the future wildly.
_LEAST_FADES = 5
_FIRST_ROWS = 32  # So many rows are checked for the want of a past, unless the heads have more lags.
_OUTLIER_CHANCE = 1e-5  # That a row with Gaussian errors is taken for an outlier.


class Fit(Result, eq=False):
    """A matrix memory that was fitted to several series, and how far to trust it.

    Attributes
    ----------
    memory : MatrixMemory
        The fitted memory, with the covariance of its residuals.
    factors : Factors or None
        Its shared subspaces. None at full width.
    mean : ndarray
        Of each series. The memory is about the values less this.
    length : int
        T, the number of rows.
    parameters : int
        p, the number of fitted parameters in the matrices and the heads.
    estimation_risk : float
        p·σ²/T, with the mean variance of the innovations. It leaves out what the heads cannot represent.
    conditioning : Conditioning
        How well the heads can be told apart.
    diagnostics : list of Diagnostic
        Warnings, such as ``heads_collide``, ``unstable`` or ``not_converged``.

    Examples
    --------
    >>> import numpy as np
    >>> from memlaw import multivariate
    >>> noise = np.random.default_rng(0).normal(size=(5000, 2))
    >>> found = multivariate.fit(noise, multivariate.Heads.exponential([0.1]))
    >>> found.parameters, [each.code for each in found.diagnostics]
    (4, ['core_vanishes'])
    """

    memory: MatrixMemory
    factors: Factors | None
    mean: Floats
    length: int
    parameters: int
    estimation_risk: float
    conditioning: Conditioning
    diagnostics: list[Diagnostic]


def fit(series: ArrayLike, heads: Heads | int | None = None, width: int | None = None) -> Fit:
    """Estimate the memory that several series share.

    Each row is regressed on the heads applied to the rows before it (F.3, F.5). Residuals are weighted by the inverse
    of their covariance, so the units of a series do not matter. With learned heads or a narrow width the result is a
    local minimum, and the diagnostic ``not_converged`` says if the search fell short of one.

    Parameters
    ----------
    series : array_like
        A row for each time, oldest first, and a column for each of up to 64 series. No value may be missing.
    heads : Heads or int, optional
        Fixed heads, or how many exponential ones to learn, up to 12. By default BIC chooses up to six.
    width : int, optional
        The dimension of the subspaces that all heads read from and write to. By default, the number of series.

    Returns
    -------
    Fit

    Raises
    ------
    InputError
        If there are under three rows for each regressor, or a series is constant, a combination of the others, or
        predictable without error.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
    >>> found = multivariate.fit(multivariate.simulate(memory, 20_000, seed=0))
    >>> found.memory.heads.rates.round(2)
    array([0.1])
    >>> multivariate.excess_risk(memory, found.memory).risk < 0.001
    True
    """
    values = checked_series(series)
    length, size = values.shape
    width = size if width is None else width
    require_width(width, size)
    counts = _counts(heads, width, length, size)
    mean = values.mean(axis=0)
    values = values - mean
    _require_independent(values, mean)
    found = _fit_after(0, values, mean, heads, counts, width)
    # The first rows lack their past. In a smooth series that makes errors so large that they would decide the fit.
    first = min(max(found.memory.heads.lags, _FIRST_ROWS), length // 8)
    if first and _has_outlier(first, values, found.memory.heads):
        return _fit_after(first, values, mean, heads, counts, width)
    return found


def _has_outlier(first: int, values: Floats, heads: Heads) -> bool:
    """Among the first rows, by a regression on the others. One on all rows would bend to it, and hide it."""
    heads, size, length = heads @ whitener(heads), values.shape[1], len(values) - first - 1
    moments = _sample_moments(values, heads, first)
    # A regression does better on its own rows than the truth does, and as much worse on others.
    weighting = inverse_root(_residual_root(moments)) * (1 - len(heads) * size / length)
    matrices = moments.least_squares()
    for rows, regressors in heads.filtered(values[:first]):
        residuals = values[1 : first + 1][rows] - np.tensordot(regressors, matrices, ((1, 2), (0, 2)))
        if np.sum((residuals @ weighting.T) ** 2, axis=1).max() > special.chdtri(size, _OUTLIER_CHANCE):
            return True
    return False


def _fit_after(skipped: int, values: Floats, mean: Floats, heads: Heads | int | None, counts: range, width: int) -> Fit:
    """`values` are centred. The skipped rows serve only as the past of the others."""
    length, size = len(values) - skipped, values.shape[1]
    source = partial(_sample_moments, values, skipped=skipped)
    is_learned = not isinstance(heads, Heads)
    heads, converged = (heads, True) if isinstance(heads, Heads) else _learned(source, counts, width, length, size)
    weights = whitener(heads)
    moments = source(heads @ weights)
    root = _residual_root(moments)
    weighted = moments.writing(inverse_root(root))
    found = shared_factors(weighted, width)
    found = replace(found, converged=converged and found.converged)
    parameters = shared_parameters(size, weights.shape[1], width, int(is_learned))
    covariance = moments.residual(root @ found.matrices) * (length - 1) / (length - 2 - parameters / size)
    factors = found.orthonormal(weights, root)
    memory = MatrixMemory(heads, factors.matrices, covariance)
    condition = conditioning(heads, weights, moments)
    return Fit(
        memory,
        factors if width < size else None,
        mean,
        len(values),
        parameters,
        parameters * float(np.trace(covariance)) / size / length,
        condition,
        diagnose(memory, condition, weights, weighted, found, length, is_learned=is_learned),
    )


def _sample_moments(values: Floats, heads: Heads, skipped: int = 0) -> Moments:
    """Of each row on the heads of the rows before it. The series counts as 0 before its start."""
    count, size = len(heads), values.shape[1]
    gram, cross, targets = np.zeros((count * size, count * size)), np.zeros((count * size, size)), values[1:]
    for rows, regressors in heads.filtered(values[:-1]):
        flat = regressors.reshape(len(regressors), -1)
        flat[: max(skipped - rows.start, 0)] = 0
        gram += flat.T @ flat
        cross += flat.T @ targets[rows]
    targets = targets[skipped:]
    parts = gram.reshape(count, size, count, size), cross.reshape(count, size, size).mT, targets.T @ targets
    return Moments(*(each / len(targets) for each in parts))


def _counts(heads: Heads | int | None, width: int, length: int, size: int) -> range:
    """The numbers of heads to try."""
    affordable = (length - 3) // (_ROWS_A_REGRESSOR * size)
    if isinstance(heads, Heads):
        count = len(heads)
        require_size("heads", count, width, size)
    else:
        count = 1 if heads is None else heads
        require_whole("learn", count, 1, MOST_LEARNED)
        require_size("learn", count, width, size, MOST_LEARNED_REGRESSORS)
    if count > affordable:
        regressors = f"{count * size:,} regressors: {size} series under {count} of the heads"
        cause = f"{length:,} rows are too few for {regressors}."
        remedy = f"Give at least {_ROWS_A_REGRESSOR * size * count + 3:,} rows, one for each time, or use fewer heads."
        raise InputError("too_short", "series", cause, remedy)
    return range(count, 1 + (min(_MOST_CHOSEN, affordable) if heads is None else count))


def _require_independent(values: Floats, mean: Floats) -> None:
    covariance = values.T @ values / len(values)
    spreads = np.sqrt(np.diag(covariance))
    if (flat := spreads <= np.maximum(1e-13 * np.abs(mean), 1e-25)).any():
        raise InputError("constant_series", "series", f"Series {flat.argmax() + 1} does not vary.", "Leave it out.")
    if is_singular(covariance):
        last = next(count for count in range(2, len(mean) + 1) if is_singular(covariance[:count, :count]))
        cause = f"Series {last} is a combination of the series before it."
        raise InputError("invalid_series", "series", cause, "Leave it out.")


def _residual_root(moments: Moments) -> Floats:
    covariance = moments.residual(moments.least_squares())
    if (np.diag(covariance) < 1e-11 * np.diag(moments.target)).any() or is_singular(covariance):
        cause = "The past predicts a series, or a combination of them, without error, as it does a counter."
        raise InputError("invalid_series", "series", cause, "Leave that series out.")
    return np.linalg.cholesky(covariance)


def _learned(source: Source, counts: range, width: int, length: int, size: int) -> tuple[Heads, bool]:
    """The heads that BIC prefers, and whether the search for their decays converged."""
    slowest = min(_LEAST_FADES * size / length, 0.5)
    pilot = Heads.exponential(np.geomspace(3, math.sqrt(slowest), max(counts[0], min(counts[-1], 3))))
    weighting = inverse_root(_residual_root(source(pilot @ whitener(pilot))))

    def weighted(heads: Heads) -> Moments:
        return source(heads).writing(weighting)

    search, best, least = DecaySearch(weighted, size, slowest), (pilot, False), math.inf
    for count in counts:
        parameters = shared_parameters(size, count, width, 1)
        # Past p/T, slow heads add about this to the true risk for each unit of leverage, and the sample hides it.
        heads, converged = search.learn(count, width, penalty=2 * parameters * width / length**2)
        if len(counts) == 1:
            return heads, converged
        moments = weighted(heads @ whitener(heads))
        spread = np.linalg.slogdet(moments.residual(shared_factors(moments, width).matrices))[1]
        if (score := length * spread + parameters * math.log(length)) >= least:
            break
        best, least = (heads, converged), score
    return best
