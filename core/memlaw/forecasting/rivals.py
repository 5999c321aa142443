"""The forecasters of a backtest, each fitted to one window and then applied to later ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from memlaw.forecasting.exact import ExactPredictor, blend_of
from memlaw.forecasting.own_error import own_variances
from memlaw.forecasting.streaming import Forecaster, design
from memlaw.numerics.arrays import Floats
from memlaw.series.likelihoods.gaussian import Stretch
from memlaw.series.model import Model

HAR_LAGS = (1, 5, 22)
USUAL_MODES = 8

Steps = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Rival:
    """`predict` takes windows as rows. It gives the forecasts with a column for each horizon, and their variances."""

    predict: Callable[[Floats], tuple[Floats, Floats]]

    @classmethod
    def of(cls, centres: Callable[[Floats], Floats], variances: Floats) -> "Rival":
        return cls(lambda windows: (centres(windows), variances))


@dataclass(frozen=True, eq=False)
class LongMemory:
    """The forecasters that use the estimated law. They see the values less the model's known part."""

    model: Model
    window: int
    steps: Steps

    def streaming(self, modes: int | None) -> Rival:
        model, horizon = self.model, int(self.steps.max())
        kernel = design(model.law, self.window, modes or (None if model.law.known_lags else USUAL_MODES))
        plain = Model(model.law, model.differences, has_trend=model.has_trend)

        def predict(windows: Floats) -> Floats:
            return np.array(
                [Forecaster.start(plain, each, kernel).predict(horizon)[self.steps - 1] for each in windows]
            )

        return Rival.of(predict, own_variances(model, kernel, self.window, self.window, horizon)[self.steps - 1])

    def exact(self) -> Rival:
        history = Stretch(np.zeros(self.window), np.empty(0, dtype=int))
        weights, members = zip(*self.model.members(), strict=True)
        predictors = [ExactPredictor(each, history, int(self.steps.max())) for each in members]
        variances = np.array([each.variances[None, self.steps - 1] for each in predictors])
        return Rival(
            lambda windows: blend_of(
                weights, np.array([each.forecasts(windows)[:, self.steps - 1] for each in predictors]), variances
            )
        )

    def from_last(self, lags: int) -> Rival:
        """The best weights on so many lags. The fixed part comes from the whole window."""
        model = self.model
        short = replace(
            self,
            model=Model(model.law, model.differences, mean=None if model.differences else 0, seasons=model.seasons),
            window=lags,
        )
        inner = short.exact()

        def predict(windows: Floats) -> tuple[Floats, Floats]:
            start, count = self.window - lags, lags + int(self.steps.max())
            fixed = np.array([model.fixed_part(model.coefficients(each), start, count) for each in windows])
            centres, variances = inner.predict(windows[:, -lags:] - fixed[:, :lags])
            return centres + fixed[:, lags - 1 + self.steps], variances

        return Rival(predict)


def autoregression(window: Floats, steps: Steps, order: int) -> Rival:
    return _regression(window, steps, np.eye(order))


def har(window: Floats, steps: Steps) -> Rival:
    """On the means of the last 1, 5 and 22 values."""
    ages = np.arange(max(HAR_LAGS), 0, -1)[:, None]
    return _regression(window, steps, (ages <= HAR_LAGS) / HAR_LAGS)


def repeated(steps: Steps, period: int = 1) -> Rival:
    """The last value at the same place in a cycle. It claims no error, so a logarithm does not raise its forecast."""
    return Rival.of(lambda windows: windows[:, (steps - 1) % period - period], np.zeros(len(steps)))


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
    return Rival.of(
        lambda windows: level + regressors(windows[:, -lags:]) @ np.transpose(coefficients), np.array(variances)
    )
