"""Good weights of moderate size on given decays."""

import math

import numpy as np
from scipy import linalg

from memlaw.kernels.modes import Modes
from memlaw.laws.law import Law
from memlaw.layers.least_risk import logarithms
from memlaw.layers.parameters import MOST_LAYER_MODES
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.state.optimal.fitting import least_squares
from memlaw.state.optimal.samples import FrequencySamples, LagSamples, Samples

LONGEST_AUDITED_HORIZON = 65_536

# A weight costs as much as an error of this share of its own effect, which is about what float32 loses.
_PENALTY = 1e-6

_ALL_KEPT = 64  # modes, up to which none is left out
_SPANNED = _PENALTY / 100  # a decay this close to the span of others would need far more weight than it is worth
_BLOCK = 2**19  # numbers at a time, to limit memory


def distinct(modes: Modes) -> Modes:
    """Equal decays span no more than one of them."""
    keys = np.unique(modes.rates + 1j * modes.frequencies)
    return Modes(np.ones(len(keys)), keys.real, keys.imag)


class Readouts:
    """Moderate readouts for one law, of any number of distinct decays."""

    def __init__(self, law: Law, horizon: int | None) -> None:
        self._law, self._horizon = law, horizon
        self._lags = law.first_coefficients(horizon) if horizon else None

    def __call__(self, decays: Modes) -> Modes:
        if len(decays) > _ALL_KEPT:
            decays = self._most_useful(decays)
        if self._lags is None:
            return _penalised(FrequencySamples(self._law, decays), decays)
        # Every lag counts: a wave can take any value between samples.
        count = len(self._lags)
        return _penalised(LagSamples(np.arange(1.0, count + 1), self._lags, np.ones(count)), decays)

    def _most_useful(self, decays: Modes) -> Modes:
        """One by one, the decay that best matches the error so far, until every other lies in their span.

        On white input, a decay y lies |B(y)| from the span of those in the all-pass filter B, so a step updates each
        distance and each match by one factor. A horizon is stood in for by weights that fade across it.
        """
        lags = self._law.first_coefficients(LONGEST_AUDITED_HORIZON) if self._lags is None else self._lags
        logs = logarithms(decays) - (2 / self._horizon if self._horizon else 0)
        points, count = np.tanh(-logs / 2), len(decays)
        scales = np.sqrt(points.real)
        matches = _polynomial(lags, logs[:count])
        matches = np.append(matches, matches[decays.paired].conj()) * scales / (1 + points)
        distances, mirrors = np.ones_like(points), count - 1 + np.cumsum(decays.paired)
        chosen: list[int] = []
        while len(chosen) < MOST_LAYER_MODES and (is_open := np.abs(distances[:count]) > _SPANNED).any():
            chosen.append(best := int(np.where(is_open, np.abs(matches[:count]), -1).argmax()))
            for index in (best, mirrors[best]) if decays.paired[best] else (best,):
                inverse = 1 / (points + points[index].conjugate())
                if abs(distances[index]) > _SPANNED:
                    matches -= 2 * matches[index] / distances[index] * scales[index] * scales * inverse * distances
                distances *= (points - points[index]) * inverse
        return decays[np.sort(chosen)]


def _polynomial(terms: Floats, logs: Complexes) -> Complexes:
    """Σ terms[k]·x^k at these log x, from two tables of about √k powers each."""
    width = math.isqrt(len(terms)) + 1
    table, values = np.pad(terms, (0, width**2 - len(terms))).reshape(width, width), []
    for block in np.array_split(logs, 1 + len(logs) * width // _BLOCK):
        # The least power is held far above the subnormal numbers, which are slow.
        near, far = (np.vander(np.exp(each * block), width, increasing=True) for each in (1, width))
        near[np.abs(near) < 1e-100] = 0
        values.append(np.sum(far * (near @ table.T), axis=1))
    return np.concatenate(values)


def _penalised(samples: Samples, decays: Modes) -> Modes:
    """The weights with the least risk plus Σ |_PENALTY·weight|²·(the mode's own energy)."""
    count, rows = len(decays), len(samples.target)
    owners = np.append(np.arange(count), np.flatnonzero(decays.paired))
    system = np.empty((rows, len(owners) + 1), order="F")
    for block in np.array_split(np.arange(count), min(1 + count * rows // _BLOCK, count)):
        system[:, np.flatnonzero(np.isin(owners, block))] = samples.columns(decays[block])[0]
    system[:, -1] = samples.target
    triangle = linalg.qr(system, mode="raw", overwrite_a=True, check_finite=False)[1]
    columns, target = triangle[:, :-1], triangle[:, -1]
    effects = np.sqrt(np.bincount(owners, np.sum(columns**2, axis=0)))[owners]
    solution = least_squares(np.vstack([columns, np.diag(_PENALTY * effects)]), np.append(target, 0 * effects))[0]
    weights = solution[:count] + 0j
    weights[decays.paired] += 1j * solution[count:]
    return Modes.from_complex(weights, decays.rates, decays.frequencies)
