"""A process that is known by its autocovariances, in doubles."""

import math
from collections.abc import Callable

import numpy as np

from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.process import LONGEST_CURVE, ErrorFilter, Process, Reflections
from memlaw.prediction.residuals import Residuals, from_covariances

_SHORTEST_RUN = 1024
_MATCHED_CONTEXT = 2**17  # where the gaps' asymptote is tied to their values
_FAR_SHARE_AHEAD = 1e-4  # the error at which the asymptote is taken further ahead, where it sets in later
_QUADRATURE_ERROR = 1e-13  # in log V


class CovarianceProcess(Process):
    """`covariances(n)` gives the lags 0 to n. Far out, the gap is `strength`/(L + c), with a c of this `period`."""

    def __init__(self, covariances: Callable[[int], Floats], strength: float, period: int, order: float) -> None:
        self._compute, self._strength, self._period, self.order = covariances, strength, period, order
        self._covariances: Floats = np.empty(0)
        self._known: Reflections | None = None
        self._taps: Floats = np.empty(0)

    def autocovariances(self, count: int) -> Floats:
        if len(self._covariances) <= count:
            # Some room spares a second run for a forecast's horizon.
            self._covariances = self._compute(count + _SHORTEST_RUN)
        return self._covariances[: count + 1]

    def _run(self, count: int) -> tuple[Reflections, Floats]:
        # Imported here because loading numba takes longer than most answers.
        from memlaw.prediction.schur import schur

        if count > LONGEST_CURVE:
            cause = "This law is worked through one value at a time, which takes too long here."
            raise InputError("out_of_range", "length", cause, f"Give at most {LONGEST_CURVE:,}.")
        covariances = self.autocovariances(count)
        partials, taps = schur(covariances)
        if not (np.abs(partials) < 1).all():
            cause = "The process is too close to a unit root for doubles to predict."
            raise InputError("unresolved", "law", cause, "Move its AR terms further from 1.")
        logs = math.log(covariances[0]) + np.append(0, np.cumsum(np.log1p(-(partials**2))))
        # V_n is a quadratic form in the autocovariances, with the filter as its vector.
        error = _QUADRATURE_ERROR + 32 * EPSILON * covariances[0] * (taps @ taps)
        return Reflections(partials, logs, absolute_error=float(error)), taps

    def reflections(self, count: int) -> Reflections:
        if not self._known or len(self._known.partials) < count:
            known = len(self._known.partials) if self._known else 0
            self._known, self._taps = self._run(max(count, min(2 * known, LONGEST_CURVE), _SHORTEST_RUN))
        return self._known.first(count)

    def error_filter(self, order: int) -> ErrorFilter:
        reflections, taps = self._run(order)
        return ErrorFilter(taps, reflections.log_variances[-1], reflections.log_variances[:-1].sum())

    def residuals(self, context: int, whitening: Floats) -> Residuals:
        """At the end of the longest run so far, since stepping back from there is quicker than another run."""
        if context >= self.order:
            return super().residuals(context, whitening)
        self.reflections(context)
        covariances = self.autocovariances(len(self._taps) + len(whitening))
        return from_covariances(covariances, self._taps, whitening, 32 * EPSILON)

    def gap(self, context: int) -> Approximation:
        return self._continued(lambda each: self.reflections(each).gap(each), self._strength, context, 1e-7)

    def continued(self, gap: Callable[[int], Approximation], share: Callable[[], float], context: int) -> Approximation:
        return self._continued(gap, self._strength * share(), context, _FAR_SHARE_AHEAD)

    def _continued(
        self, gap: Callable[[int], Approximation], strength: float, context: int, share: float
    ) -> Approximation:
        if context >= self.order:
            return Approximation(0.0)
        if context > _MATCHED_CONTEXT:
            far = self._far_gap(gap, strength, context)
            if far.is_within(share) or context > LONGEST_CURVE:
                return far
        return gap(context)

    def _far_gap(self, gap: Callable[[int], Approximation], strength: float, context: int) -> Approximation:
        """Two shorter contexts at the same place in the cycle give c, and how far it is from its limit."""
        near = [each - (each - context) % self._period for each in (_MATCHED_CONTEXT, _MATCHED_CONTEXT // 2)]
        last, earlier = map(gap, near)
        cap = abs(last.value) + last.error
        if not (strength and last.is_within(0.01)):
            return Approximation(0.0, cap, cap)
        shift, other = (strength / each.value - at for each, at in zip((last, earlier), near, strict=True))
        doubt = 2 * abs(shift - other) + strength * last.error / last.value**2
        value = strength / (context + shift)
        return Approximation(value, value * doubt / (context + shift), cap)

    def log_determinant(self, length: int) -> Approximation:
        return self.reflections(length - 1).log_determinant(length)
