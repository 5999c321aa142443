"""The effects of regressors under a fitted law, by generalised least squares, with any bends and delays."""

import math
from dataclasses import replace

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.prediction.precision import Precision
from memlaw.series.aligned import LONGEST_WINDOW, Aligned
from memlaw.series.likelihoods.gaussian import error_filter
from memlaw.series.model import Model
from memlaw.series.observations import interpolated
from memlaw.series.seasons.adjustment import Adjustment
from memlaw.series.seasons.harmonic_fit import Harmonics
from memlaw.series.seasons.known import Effect, term_of

_MOST_CELLS, _MOST_VALUES = 4_000_000, 2**20
_LEFT_IN = 1e-3  # of a regressor that the profiles explain wholly, so that its error is huge and not infinite

_WINDOWS = (1, 3, 9, LONGEST_WINDOW)
_KNOTS = (0.25, 0.5, 0.75, 0.9)  # as quantiles
_FEWEST_LEVELS = 20  # distinct values, for a regressor to be a measurement and not a flag
_MOST_CURVED = 8
_VALUES_A_TERM = 50
_PRICE_OF_A_TERM = 3.0  # in prices of a parameter, since its knot and its window are chosen too


def best_effects(adjustment: Adjustment, series: Aligned, model: Model, inflation: float) -> tuple[Effect, ...]:
    """`adjustment` has a first estimate of each plain effect. `inflation` is that of the `Choice`."""
    observations, plain = adjustment.observations, adjustment.effects
    span = slice(observations.start, observations.start + len(observations.values))
    terms = [*plain, *_curves(plain, series, span)]
    # Sinusoids are nearly eigenvectors of any covariance, so plain least squares takes the profiles out.
    harmonics, rest = Harmonics(observations.lines[0] if observations.lines else []), observations.values
    fixed = model.fixed.since(span.start).rows(np.arange(float(len(rest))), model.differences)
    latest = slice(-min(_MOST_CELLS // (len(terms) + len(fixed) + 1), _MOST_VALUES), None)

    def row(values: Floats) -> Floats:
        return values[latest] - (1 - _LEFT_IN) * harmonics.projection(values)[latest]

    rows = [row(interpolated(term_of(each, series, span.stop)[span])) for each in terms]
    table = np.diff(np.vstack([*rows, fixed[:, latest], row(rest * observations.scale)]), model.differences)
    gram = Precision(error_filter(model.law, table.shape[1])).gram(table)
    sizes = np.sqrt(np.diag(gram)) + 1e-150
    gram = gram / sizes / sizes[:, None] + 1e-12 * np.eye(len(gram))

    used = [*range(len(plain)), *range(len(terms), len(gram) - 1)]
    price = _PRICE_OF_A_TERM * inflation * math.log(table.shape[1]) / table.shape[1]
    while len(used) < table.shape[1] / _VALUES_A_TERM:
        left = gram - gram[:, used] @ np.linalg.solve(gram[np.ix_(used, used)], gram[used])
        gains = left[-1, : len(terms)] ** 2 / np.maximum(np.diag(left)[: len(terms)], 1e-6) / left[-1, -1]
        if not gains.max(initial=0) > price:
            break
        used.append(int(gains.argmax()))
    inverse = np.linalg.inv(gram[np.ix_(used, used)])
    changes = inverse @ gram[used, -1]
    variance = (1 - changes @ gram[used, -1]) * len(rest) / observations.count / (table.shape[1] - len(used))
    scales = sizes[-1] / sizes[used]
    found = zip(
        used, (changes * scales).tolist(), (np.sqrt(np.abs(variance * np.diag(inverse))) * scales).tolist(), strict=True
    )
    best = [
        replace(terms[at], coefficient=terms[at].coefficient + change, standard_error=error)
        for at, change, error in found
        if at < len(terms)
    ]
    return tuple(
        term
        for name in series.regressors
        for term in [each for each in best if each.name == name] or [Effect(name, 0.0)]
    )


def _curves(plain: tuple[Effect, ...], series: Aligned, span: slice) -> list[Effect]:
    """Further terms to try for each regressor that is a measurement."""
    found = []
    measured = [each for each in plain if len(np.unique(series.regressors[each.name][span])) > _FEWEST_LEVELS]
    for effect in measured[:_MOST_CURVED]:
        for window in _WINDOWS:
            smooth = Effect(effect.name, 0.0, window=window)
            values: Floats = term_of(smooth, series, span.stop)[span]
            found += [replace(smooth, centre=effect.centre)] * (window > 1)
            for knot in np.nanquantile(values, _KNOTS).tolist():
                found.append(replace(smooth, knot=knot, centre=float(np.nanmean(np.maximum(values - knot, 0)))))
    return found
