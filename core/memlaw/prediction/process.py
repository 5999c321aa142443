"""What every method of finite-past prediction answers, at unit innovation variance."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from memlaw.numerics.arithmetic import Arithmetic
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import EPSILON, Approximation
from memlaw.prediction.polynomials import autocorrelations, predictor_weights
from memlaw.prediction.residuals import Residuals, at_rest, from_covariances

# Whole curves are held in memory up to this context.
LONGEST_CURVE = 2**20

# A plan looks at every context up to this one.
USUAL_CURVE = 4096


@dataclass(frozen=True, eq=False)
class Reflections:
    """The partial autocorrelations α_1 … α_n, and log V_0 … log V_n.

    Each logarithm has the relative error `error`, and the absolute error `absolute_error` on top of that.
    """

    partials: Floats
    log_variances: Floats
    error: float = 4 * EPSILON
    absolute_error: float = 0.0

    def first(self, count: int) -> "Reflections":
        return replace(self, partials=self.partials[:count], log_variances=self.log_variances[: count + 1])

    def gaps(self) -> tuple[Floats, Floats]:
        """V_L − 1 for every L, and the errors."""
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = np.expm1(self.log_variances)
            return gaps, (1 + gaps) * (np.abs(self.log_variances) * self.error + self.absolute_error)

    def gap(self, context: int) -> Approximation:
        gaps, errors = replace(self, log_variances=self.log_variances[context : context + 1]).gaps()
        return Approximation(float(gaps[0]), float(errors[0]))

    def autocovariances(self) -> Floats:
        """Lags 0 to n."""
        return math.exp(self.log_variances[0]) * autocorrelations(self.partials)

    def log_determinant(self, length: int) -> Approximation:
        total = float(self.log_variances[:length].sum())
        return Approximation(total, abs(total) * self.error + length * self.absolute_error)


class ErrorFilter(NamedTuple):
    """1 followed by minus the weights of the predictor of order n, log V_n, and the log-determinant of n values."""

    taps: Floats
    log_variance: float
    log_determinant: float


class Window(ABC):
    """The best predictors that read the last L inputs. V_L is their mean squared error, and V_∞ = 1."""

    # The context from which the gap is exactly 0.
    order: float = math.inf

    @abstractmethod
    def gap(self, context: int) -> Approximation:
        """V_L − 1."""

    def searched_gap(self, context: int) -> Approximation:
        """`gap`, for a search that will ask for its neighbours next."""
        return self.gap(context)

    def closed_gaps(self, contexts: Floats) -> Floats | None:
        """`gap` for an array, if a formula gives it."""
        return None

    @abstractmethod
    def reflections(self, count: int) -> Reflections: ...

    @abstractmethod
    def weights(self, context: int) -> Iterator[Floats]:
        """Those of the best predictor, with a row for each forecast that counts."""


class Process(Window):
    """The window of a stationary process on its own past."""

    @abstractmethod
    def log_determinant(self, length: int) -> Approximation:
        """log det of the covariance of a block, which is Σ log V_L over L < length."""

    def autocovariances(self, count: int) -> Floats:
        """Lags 0 to `count`."""
        return self.reflections(count).autocovariances()

    def error_filter(self, order: int) -> ErrorFilter:
        reflections = self.reflections(order)
        logs = reflections.log_variances
        return ErrorFilter(np.append(1, -predictor_weights(reflections.partials)), logs[-1], logs[:-1].sum())

    def weights(self, context: int) -> Iterator[Floats]:
        yield predictor_weights(self.reflections(context).partials)

    def residuals(self, context: int, whitening: Floats) -> Residuals:
        """At this context or a longer one, with as many entries as `whitening` has coefficients of W."""
        if self.order < math.inf:
            return at_rest(max(context, int(self.order)), len(whitening))
        covariances = self.autocovariances(context + len(whitening))
        return from_covariances(covariances, self.error_filter(context).taps, whitening, 64 * EPSILON)

    def continued(self, gap: Callable[[int], Approximation], share: Callable[[], float], context: int) -> Approximation:
        """A gap that far out is `share` times the process's own, also where the context is too long to compute it."""
        return gap(context)

    def precise_partials(self, count: int, arithmetic: Arithmetic) -> tuple[Any, Any] | None:
        """α_1 … α_count and V_0 with more digits than doubles have, if the process can give them."""
        return None


class White(Process):
    order = 0

    def gap(self, context: int) -> Approximation:
        return Approximation(0.0)

    def closed_gaps(self, contexts: Floats) -> Floats:
        return np.zeros_like(contexts)

    def log_determinant(self, length: int) -> Approximation:
        return Approximation(0.0)

    def reflections(self, count: int) -> Reflections:
        return Reflections(np.zeros(count), np.zeros(count + 1))
