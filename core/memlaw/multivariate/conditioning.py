"""How well a fit's heads can be told apart, and where it has left the regular charts (F.7, F.8)."""

import math

import numpy as np
from scipy import special

from memlaw.errors import InputError
from memlaw.multivariate.grid import Grid
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.memory import MatrixMemory
from memlaw.multivariate.regression import Factors, Moments, solve
from memlaw.multivariate.spectrum import Spectrum, Unstable, suprema, whitening
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result
from memlaw.series.diagnostics import Diagnostic

_COLLIDING_COSINE = 0.999  # Two heads closer than this are named as colliding.
_CROWDED = 1e6  # Heads whose Gram matrix has a higher condition number are reported as crowded.
_SIGNIFICANCE = 1e-3  # Of the Wald tests that a matrix is zero.
# Fitted to T steps of a random walk, the spectrum still rises steeply below this frequency times 1/T.
_WALK_TURNS = 60


class Conditioning(Result):
    """How well the heads of a fit can be told apart (F.7).

    The first three are condition numbers of Gram matrices: 1 for orthogonal heads, and infinite for dependent ones.
    None counts the correlation between the series.

    Attributes
    ----------
    temporal : float
        That of the heads as sequences, each scaled to length 1.
    raw : float
        That of the regressors that those heads make of the series.
    whitened : float
        The same with orthonormal combinations of the heads, which the fit uses.
    leverage : float
        sup ‖ψ(ω)‖², the peak power of the orthonormal heads: about Σ 2/rate. A fit needs more rows a series than this.
    largest_cosine : float
        Between any two heads.

    Examples
    --------
    >>> import numpy as np
    >>> from memlaw import multivariate
    >>> series = np.random.default_rng(0).normal(size=(5000, 2))
    >>> found = multivariate.fit(series, multivariate.Heads.exponential([0.1, 0.12])).conditioning
    >>> round(found.largest_cosine, 3), round(found.raw), round(found.whitened, 1)
    (0.996, 489, 1.2)
    """

    temporal: float
    raw: float
    whitened: float
    leverage: float
    largest_cosine: float


def conditioning(heads: Heads, weights: Floats, moments: Moments) -> Conditioning:
    """`moments` are those of the heads once `weights` has whitened them."""
    white, norms = heads @ weights, heads.norms
    moments = moments.reading(moments.input_whitener())
    temporal = raw = math.inf
    if len(white) == len(heads):
        temporal = float(np.linalg.cond(heads.coordinates / norms)) ** 2
        raw = _condition(moments.mixed(np.linalg.inv(weights * norms[:, None])))

    def leverages(grid: Grid) -> Floats:
        return np.sum(np.abs(white.response(grid)) ** 2, axis=1, keepdims=True)

    leverage = float(suprema(leverages, Grid.of(heads.panels()), 20)[0])
    return Conditioning(temporal, raw, _condition(moments), leverage, float(_cosines(heads).max()))


def _condition(moments: Moments) -> float:
    least, *_, most = np.repeat(np.linalg.eigvalsh(moments.flat_gram), 2)
    return float(most / least) if least > 1e-14 * most else math.inf


def _cosines(heads: Heads) -> Floats:
    units = heads.coordinates / heads.norms
    return np.minimum(np.abs(np.triu(units.T @ units, 1)), 1)


def diagnose(
    memory: MatrixMemory,
    condition: Conditioning,
    weights: Floats,
    moments: Moments,
    factors: Factors,
    length: int,
    *,
    is_learned: bool,
) -> list[Diagnostic]:
    """`moments` and `factors` are for whitened heads, and for a target with white residuals."""
    heads, found = memory.heads, []
    pairs = np.argwhere(_cosines(heads) > _COLLIDING_COSINE)
    if len(pairs):
        names = "; ".join(f"{first} and {second}" for first, second in (pairs[:8] + 1).tolist())
        message = f"Heads {names} are nearly the same sequence, so only their matrices together mean anything."
        found.append(Diagnostic("heads_collide", f"{message} Use fewer heads."))
    elif condition.temporal > _CROWDED:
        message = "Some head is nearly a combination of the others. Forecasts are sound, but single matrices are not."
        found.append(Diagnostic("heads_crowd", message))
    explained = length * np.sum(moments.least_squares() * moments.cross)
    # A search for subspaces and decays finds something in noise, so the unrestricted model is tested first.
    if explained < special.chdtri(moments.cross.size + 2 * len(heads) * is_learned, _SIGNIFICANCE):
        message = "No head's matrix can be told from zero: the series show no memory on these heads."
        found.append(Diagnostic("core_vanishes", message))
    elif weak := [each + 1 for each in _vanishing(weights, moments, factors, length, is_learned) if each not in pairs]:
        which = f"head {weak[0]}" if len(weak) == 1 else f"each of the heads {', '.join(map(str, weak))}"
        message = f"Beside the other heads, the matrix of {which} cannot be told from zero."
        found.append(Diagnostic("core_vanishes", message + " Such a head's rate means nothing." * is_learned))
    if (needed := condition.leverage * memory.dimension) > length:
        message = f"Heads this slow need over {needed:,.0f} rows, so the true risk may be far above the estimate."
        found.append(Diagnostic("heads_too_slow", f"{message} Drop the slowest."))
    if not factors.converged:
        message = "The search for decays or subspaces had not converged when it stopped, so a better fit may exist."
        found.append(Diagnostic("not_converged", f"{message} Try fewer heads, or another width."))
    return found + _instability(memory, length)


def _vanishing(weights: Floats, moments: Moments, factors: Factors, length: int, is_learned: bool) -> list[int]:
    """A Wald test for each head."""
    count, width = factors.cores.shape[:2]
    gram = moments.reading(factors.basis).flat_gram
    inverse = solve(gram, np.eye(len(gram))).reshape(count, width, count, width)
    spreads = np.einsum("qk,kalb,ql->qab", weights, inverse, weights, optimize=True)
    cores = np.tensordot(weights, factors.cores, 1)
    statistics = [length * np.sum(core.T * solve(spread, core.T)) for core, spread in zip(cores, spreads, strict=True)]
    return np.flatnonzero(statistics < special.chdtri(width**2 + 2 * is_learned, _SIGNIFICANCE)).tolist()


def _instability(memory: MatrixMemory, length: int) -> list[Diagnostic]:
    remedy = "If the series have trends or wander, fit their differences."
    try:
        Spectrum.of(memory)
    except Unstable as error:
        return [Diagnostic("unstable", f"{error.cause} {remedy}")]
    except InputError as error:
        return [Diagnostic("stability_unknown", f"The fitted memory was not checked for stability. {error.cause}")]
    grid = Grid.at(1.0, np.array([0, min(_WALK_TURNS / length, 1)]))
    at_zero, above = whitening(memory, grid, memory.transfer(grid))
    if np.abs(np.linalg.eigvals(np.linalg.solve(above, at_zero))).min() < 0.5:
        return [Diagnostic("near_unit_root", f"Some combination of the series is much like a random walk. {remedy}")]
    return []
