"""memlaw's default forecast as an sktime forecaster. It needs the extra: pip install 'memlaw[sktime]'."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon

from memlaw.errors import InputError
from memlaw.forecasting.exact import exact_forecast
from memlaw.forecasting.outcome import Forecast
from memlaw.laws.fractional import Fractional
from memlaw.series.aligned import Aligned, one_series
from memlaw.series.estimate import estimate_of
from memlaw.series.model import Model
from memlaw.series.observations import checked
from memlaw.series.transforms import Transform, scale_of
from memlaw.tables.calendar import Calendar


class MemlawForecaster(BaseForecaster):  # type: ignore[misc]
    """Chooses a model with seasons and long memory, as `estimate_memory` does, and forecasts with intervals.

    The columns of ``X`` are regressors. ``update`` with ``update_params=False`` takes new values without a new fit.
    A series that allows no estimate, as one of fewer than 20 values, gets a warning and is taken for a random walk.

    Parameters
    ----------
    periods : sequence of float, optional
        The seasons in steps. By default they are found from the index and the values.
    scale : {"log", "log1p", "sqrt"}, optional
        The transform after which the series is modelled.
    detrend : bool, optional
        Whether the model has a straight line. By default that is chosen.

    Attributes
    ----------
    model_ : Model
        What was fitted.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from memlaw.sktime import MemlawForecaster
    >>> forecaster = MemlawForecaster(scale="log").fit(load_airline())
    >>> str(forecaster.predict(fh=range(1, 13)).idxmax())
    '1961-07'
    """

    _tags: ClassVar[dict[str, Any]] = {
        "y_inner_mtype": "pd.Series",
        "X_inner_mtype": "pd.DataFrame",
        "requires-fh-in-fit": False,
        "capability:exogenous": True,
        "capability:missing_values": True,
        "capability:categorical_in_X": False,
        "capability:pred_int": True,
        "capability:insample": False,
        "capability:pred_int:insample": False,
        "capability:non_contiguous_X": False,
    }

    def __init__(
        self, periods: Sequence[float] | None = None, scale: Transform = None, detrend: bool | None = None
    ) -> None:
        self.periods, self.scale, self.detrend = periods, scale, detrend
        super().__init__()

    def _fit(self, y: Any, X: Any, fh: Any) -> "MemlawForecaster":
        self.history_, self.regressors_ = y, X
        series = self._aligned(None, None)
        try:
            self.model_ = estimate_of(
                series, {"periods": self.periods, "transform": self.scale, "detrend": self.detrend}
            ).model
        except InputError as error:
            if error.field != "series":
                raise
            # sktime expects a forecast of any series, however short or regular.
            warnings.warn(f"{error.cause} Its last value is forecast instead.", stacklevel=2)
            variance = float(np.nanmean(np.diff(checked(series.values, self.scale)) ** 2))
            self.model_, self.regressors_ = Model(Fractional(0, max(variance, 1e-100)), 1, self.scale), None
        return self

    def _update(self, y: Any, X: Any = None, update_params: bool = True) -> "MemlawForecaster":
        self.history_ = y.combine_first(self.history_)
        if X is not None and self.regressors_ is not None:
            self.regressors_ = X.combine_first(self.regressors_)
        return self._fit(self.history_, self.regressors_, None) if update_params else self

    def _aligned(self, future: Any, calendar: Calendar | None) -> Aligned:
        """Up to sktime's cutoff, which an evaluation may move back."""
        values = self.history_.loc[: self.cutoff[0]]
        index, regressors = values.index, {}
        if self.regressors_ is not None:
            table = pd.concat([self.regressors_.reindex(index), future])
            regressors = {str(name): table[name].to_numpy(float) for name in self.regressors_}
        return Aligned.of(one_series(values.rename_axis("ds"), None, regressors or None), calendar)

    def _forecast(self, fh: Any, X: Any) -> tuple[Forecast, Any, Any]:
        """Also the places of the asked steps in it, and their index."""
        steps = np.asarray(fh.to_relative(self.cutoff).to_numpy(), dtype=int)
        every = ForecastingHorizon(np.arange(1, steps.max() + 1), freq=fh.freq).to_absolute_index(self.cutoff)
        series = self._aligned(None if X is None else X.reindex(every), self.model_.calendar)
        return exact_forecast(self.model_, series, int(steps.max())), steps - 1, fh.to_absolute_index(self.cutoff)

    def _predict(self, fh: Any, X: Any) -> Any:
        found, places, index = self._forecast(fh, X)
        return pd.Series(found.mean[places], index, name=self.history_.name)

    def _predict_quantiles(self, fh: Any, X: Any, alpha: list[float]) -> Any:
        found, places, index = self._forecast(fh, X)
        values = found.centres[places, None] + found.errors[places, None] * special.ndtri(alpha)
        return pd.DataFrame(
            scale_of(self.scale).inverse(values), index, pd.MultiIndex.from_product([self._get_varnames(), alpha])
        )

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """The settings that sktime's own checks try.

        Parameters
        ----------
        parameter_set : str
            Unused.
        """
        return [{}, {"periods": [], "detrend": True}]
