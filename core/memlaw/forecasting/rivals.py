"""The forecasters of a backtest, each fitted to one window and then applied to later ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from memlaw.forecasting.exact import ExactPredictor
from memlaw.forecasting.own_error import own_variances
from memlaw.forecasting.streaming import Forecaster, design
from memlaw.numerics.arrays import Floats
from memlaw.series.likelihoods.gaussian import Stretch
from memlaw.series.model import Model

HAR_LAGS = (1, 5, 22)

Steps = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Rival:
    """`predict` takes windows as rows, and gives a column for each horizon. It expects these error `variances`."""

    predict: Callable[[Floats], Floats]
    variances: Floats


@dataclass(frozen=True, eq=False)
class LongMemory:
    """The forecasters that use the estimated law."""

    model: Model
    window: int
    steps: Steps

    def streaming(self, modes: int) -> Rival:
        model, horizon = self.model, int(self.steps.max())
        kernel = design(model.law, self.window, modes)

        def predict(windows: Floats) -> Floats:
            return np.array(
                [Forecaster.start(model, each, kernel).predict(horizon)[self.steps - 1] for each in windows]
            )

        return Rival(predict, own_variances(model, kernel, self.window, self.window, horizon)[self.steps - 1])

    def exact(self) -> Rival:
        history = Stretch(np.zeros(self.window), np.empty(0, dtype=int))
        predictor = ExactPredictor(self.model, history, int(self.steps.max()))
        return Rival(
            lambda windows: predictor.forecasts(windows)[:, self.steps - 1], predictor.variances[self.steps - 1]
        )

    def from_last(self, lags: int) -> Rival:
        """The best weights on so many lags. The fixed part comes from the whole window."""
        model = self.model
        short = replace(
            self, model=Model(model.law, model.differences, mean=None if model.differences else 0), window=lags
        )
        inner = short.exact()

        def predict(windows: Floats) -> Floats:
            start, count = self.window - lags, lags + int(self.steps.max())
            fixed = np.array([model.fixed_part(model.coefficients(each), start, count) for each in windows])
            return inner.predict(windows[:, -lags:] - fixed[:, :lags]) + fixed[:, lags - 1 + self.steps]

        return Rival(predict, inner.variances)


def autoregression(window: Floats, steps: Steps, order: int) -> Rival:
    return _regression(window, steps, np.eye(order))


def har(window: Floats, steps: Steps) -> Rival:
    """On the means of the last 1, 5 and 22 values."""
    ages = np.arange(max(HAR_LAGS), 0, -1)[:, None]
    return _regression(window, steps, (ages <= HAR_LAGS) / HAR_LAGS)


def last_value(steps: Steps) -> Rival:
    """It claims no error, so that after a logarithm it still forecasts the last value itself."""
    return Rival(lambda windows: np.repeat(windows[:, -1:], len(steps), axis=1), np.zeros(len(steps)))


def _regression(window: Floats, steps: Steps, features: Floats) -> Rival:
    """A direct least-squares regression for each horizon, on a constant and these combinations of the last lags."""
    level, scale, lags = window.mean(), window.std() or 1.0, len(features)

    def regressors(pasts: Floats) -> Floats:
        return np.column_stack([np.ones(len(pasts)), (pasts - level) / scale @ features])

    rows, coefficients, variances = regressors(sliding_window_view(window, lags)), [], []
    for step in steps.tolist():
        targets = window[lags - 1 + step :] - level
        coefficients.append(np.linalg.lstsq(rows[:-step], targets)[0])
        residuals = targets - rows[:-step] @ coefficients[-1]
        variances.append(residuals @ residuals / (len(targets) - rows.shape[1]))
    return Rival(
        lambda windows: level + regressors(windows[:, -lags:]) @ np.transpose(coefficients), np.array(variances)
    )
