"""Forecasting a law from a window, as a regression on inputs of variance 1."""

import math
from functools import cached_property

import numpy as np

from memlaw.context.predictor import finite_predictor
from memlaw.laws.ahead import ahead
from memlaw.laws.explicit import Coefficients
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.numerics.convolution import convolved
from memlaw.outcomes import Unresolved
from memlaw.prediction.lead import Predict
from memlaw.prediction.precision import Precision
from memlaw.prediction.process import Process, White


class WindowForecast:
    """On Gaussian input, the best forecast from a window is linear, and its error is independent of the window.

    So any other function of the window has the excess risk gap + scale·distance, where its distance is the mean
    square of its difference from that forecast. `weights` are the forecast's, from lag 1 on.
    """

    def __init__(self, law: Law, context: int, lead: int = 1, predict: Predict = "value") -> None:
        self.law, self.context, self.is_white = ahead(law, lead, predict), context, law.reads_innovations
        self.process: Process = White() if self.is_white else law.process
        if self.is_white:
            self.weights = np.array(self.law.first_coefficients(context), dtype=float)
        else:
            self.weights = finite_predictor(law, context, lead=lead, predict=predict).weights
        covariances = self.process.autocovariances(context)[:context]
        self._input_variance, self.correlations = float(covariances[0]), covariances / covariances[0]
        self.scale = law.variance * self._input_variance
        self.variance = self.distance(0 * self.weights)

    def distance(self, kernel: Floats) -> float:
        error = kernel - self.weights
        if self.is_white:
            return float(error @ error)
        products = convolved(error, error[::-1])[self.context - 1 :]
        return max(float(2 * products @ self.correlations - products[0]), 0.0)

    @cached_property
    def gap(self) -> float | Unresolved:
        if not self.law.has_finite_energy:
            return math.inf
        return self.law.flagged_gap(self.context, self.law.window.gap(self.context))

    @cached_property
    def _estimated_gap(self) -> float:
        if isinstance(self.gap, Unresolved):
            return min(self.law.variance * max(self.law.window.gap(self.context).value, 0.0), self.gap.at_most)
        return self.gap

    def excess_risk(self, distance: float) -> float:
        return self._estimated_gap + self.scale * distance

    @cached_property
    def on_white_noise(self) -> Law:
        """A law with the same weights that reads innovations. Searches are quicker on a formula than on a list."""
        return self.law if self.is_white and len(self.law.lead) == 1 else Coefficients(self.weights)

    @cached_property
    def white_share(self) -> float:
        """Turns a bound on a risk of `on_white_noise` into one on a distance: no eigenvalue is below the spectrum."""
        return self.law.spectrum_floor / self._input_variance / self.on_white_noise.variance

    def decorrelated(self, windows: Floats) -> Floats:
        """Each row times the inverse of the correlation matrix."""
        return windows if self.is_white else self._input_variance * self._precision.solve(windows)

    @cached_property
    def _precision(self) -> Precision:
        return Precision(self.process.error_filter(self.context))
