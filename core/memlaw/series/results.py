"""An estimate, and its parts."""

import math
from collections.abc import Callable
from dataclasses import field
from typing import Any, NamedTuple

from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result, printed
from memlaw.series.aligned import Aligned, one_series
from memlaw.series.diagnostics import Diagnostic
from memlaw.series.holdout import residuals
from memlaw.series.model import Model
from memlaw.series.outliers import Outlier
from memlaw.series.seasons.known import Effect
from memlaw.series.selection.verdict import Memory


@printed
class Cycle(NamedTuple):
    """A pole of the law: a cycle whose amplitude and phase wander.

    Attributes
    ----------
    frequency : float
        In radians a step.
    d, standard_error : float
        The strength of its memory, and the error of that.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Poles([(0.5, 0.4)]), 2000, seed=1).values[0]
    >>> [round(each.frequency, 1) for each in memlaw.estimate_memory(series, cycles=1).cycles]
    [0.5]
    """

    frequency: float
    d: float
    standard_error: float

    @property
    def period(self) -> float:
        return 2 * math.pi / self.frequency


class Season(Result):
    """A pattern that recurs with the calendar: a fixed profile, and a part that wanders from cycle to cycle.

    Attributes
    ----------
    period : float
        In steps. It need not be whole.
    amplitude : float
        Half of the profile's swing, after any transform. It leaves out what a shorter season accounts for.
    lag : int or None
        The whole number of steps at which it wanders, or None if it does not. The law has the same terms.
    d, ar, ma : float
        The memory of that wandering, and its AR and MA term. An AR term of 0.999 is a seasonal unit root.

    Examples
    --------
    >>> import memlaw
    >>> import numpy as np
    >>> series = np.random.default_rng(1).normal(size=1000) + np.resize([3, 0, 0, 0, -1, -1, -1], 1000)
    >>> [(each.period, round(each.amplitude), each.lag) for each in memlaw.estimate_memory(series).seasons]
    [(7.0, 2, None)]
    """

    period: float
    amplitude: float
    lag: int | None = None
    d: float = 0.0
    ar: float = 0.0
    ma: float = 0.0


@printed
class Wave(NamedTuple):
    """One sinusoid of a season's fixed profile.

    Attributes
    ----------
    frequency : float
        In radians a step. `period` is the same in steps.
    amplitude : float
        Half of its swing, after any transform.

    Examples
    --------
    >>> import memlaw
    >>> import numpy as np
    >>> series = np.random.default_rng(1).normal(size=1000)
    >>> series += 3 * np.sin(2 * np.pi * np.arange(1000) / 12)
    >>> [(round(each.period), round(each.amplitude)) for each in memlaw.estimate_memory(series).waves]
    [(12, 3)]
    """

    frequency: float
    amplitude: float

    @property
    def period(self) -> float:
        return 2 * math.pi / self.frequency


@printed
class Break(NamedTuple):
    """A lasting shift of the level.

    Attributes
    ----------
    position : int
        The index, from 0, of the first value at the new level.
    size : float
        The new level less the old one, after any transform.

    Examples
    --------
    >>> import memlaw
    >>> import numpy as np
    >>> series = np.random.default_rng(1).normal(size=1000)
    >>> series[600:] += 5
    >>> [(each.position, round(each.size)) for each in memlaw.estimate_memory(series).breaks]
    [(600, 5)]
    """

    position: int
    size: float


@printed
class Alternative(NamedTuple):
    """A model that fits about as well as any.

    Attributes
    ----------
    bic_gap : float
        By how much its BIC exceeds the best one's. A gap of 2 is odds of about 3 to 1 against it, and 6 of 20 to 1.
    memory : str
        What it alone says: ``"long"``, ``"short"``, ``"integrated"`` or ``"undecided"``.
    d : float
        Its memory at frequency 0, by Whittle's likelihood.
    orders : tuple of int
        Its AR and its MA order.
    noise, trend : bool
        Whether it has added white noise, and whether it has a line or a drift.
    breaks, cycles : int
        Its numbers of level shifts and of cyclic poles.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> chosen = memlaw.estimate_memory(series).near_best[0]
    >>> chosen.bic_gap, chosen.memory, chosen.orders
    (0.0, 'long', (0, 0))
    """

    bic_gap: float
    memory: Memory
    d: float
    orders: tuple[int, int]
    noise: bool
    trend: bool
    breaks: int
    cycles: int


class Estimate(Result, eq=False):
    """What `estimate_memory` found in a series.

    Attributes
    ----------
    memory : str
        ``"long"``, ``"short"``, ``"integrated"`` for a unit root with no sign of more, or ``"undecided"``.
    d : float
        The memory at frequency 0, differences included. A law with cycles alone has the strongest one's.
    standard_error : float
        That of d within the chosen model. If the model fixes d, it is the one that d would have if free.
    interval : tuple of float
        The 95% interval of d. It allows for the choice of the model and for clustered volatility.
    model : Model
        Everything that was fitted, which forecasts and plans can use again. Its law is also `law`.
    mean : float
        Of the values that were used, after any transform, and less their seasons and regressors.
    trend : float or None
        The slope or drift per step, if the model has one.
    length, missing : int
        The numbers of values that were used, and that were missing between them. Outliers are in neither.
    seasons, breaks, outliers, cycles : list
        What was found and allowed for. Positions are rows of the series as it was given.
    waves : list of Wave
        The strongest sinusoids of the seasons' profiles, up to 12.
    regressors : list of Effect
        The coefficient of each, with its standard error.
    near_best : list of Alternative
        The chosen model, and then those that fit about as well.
    log_likelihood : float or None
        The Gaussian one of the transformed values, or of their differences. ``local_whittle`` has none.
    estimation_risk : float
        The mean squared error that the model loses on new data because it was chosen and estimated.
    level_risk : float
        What forecasts lose on top of that, if they also take the level from this series.
    default_tolerance : float
        p·σ²/T for a law with p parameters, or with one if it has none. A much better kernel would gain nothing.
    bandwidth : int or None
        The number of frequencies that ``local_whittle`` used.
    diagnostics : tuple of Diagnostic
        What else a user should know, each as a `code` and a `message`.
    interval_models : callable
        Gives d and the best model with that d, at each end of the interval.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> estimate = memlaw.estimate_memory(series)
    >>> estimate.memory, estimate.interval[0] < 0.3 < estimate.interval[1]
    ('long', True)
    """

    memory: Memory
    d: float
    standard_error: float
    interval: tuple[float, float]
    model: Model
    mean: float
    trend: float | None
    length: int
    missing: int
    seasons: list[Season]
    breaks: list[Break]
    outliers: list[Outlier]
    cycles: list[Cycle]
    waves: list[Wave]
    near_best: list[Alternative]
    log_likelihood: float | None
    estimation_risk: float
    level_risk: float
    default_tolerance: float
    bandwidth: int | None
    diagnostics: tuple[Diagnostic, ...]
    interval_models: Callable[[], list[tuple[float, Model]]] = field(repr=False)

    @property
    def law(self) -> Law:
        return self.model.law

    @property
    def stationary(self) -> bool:
        return not self.model.differences

    @property
    def regressors(self) -> list[Effect]:
        return list(self.model.effects)

    def residuals(self, series: Any, times: Any = None, regressors: Any = None) -> Floats:
        """Each value less its one-step forecast from up to 4,096 values before it, after any transform.

        Parameters
        ----------
        series : array_like
            The series that was fitted.
        times, regressors : optional
            As they were given.

        Returns
        -------
        ndarray
            As long as the series. It is NaN at and just after missing values and outliers, and where differences start.
        """
        given = Aligned.of(one_series(series, times, regressors), self.model.calendar)
        model, values = self.model.read(given)
        return given.by_rows(residuals(model, values))
