"""A law, together with what ties it to a series."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from memlaw.errors import InputError, inside, require_between, require_whole
from memlaw.laws.kinds import Dumpable, as_law, fields_of
from memlaw.laws.law import MOST_DIFFERENCES, Law, records
from memlaw.numerics.arrays import Floats
from memlaw.printing import Result
from memlaw.series.aligned import Aligned
from memlaw.series.observations import checked
from memlaw.series.outliers import Outlier
from memlaw.series.regressors import Regressors
from memlaw.series.seasons.known import Effect, Profile, known_part, phase_of
from memlaw.series.transforms import Transform
from memlaw.tables.calendar import Calendar
from memlaw_frames import TimeSeries, model_of

VERSION = 1

_MEAN_SLACK = 1.25
_MOST_COMPARED = 20_000


class Member(Result):
    """One of the laws whose forecasts a seasonal model averages.

    Attributes
    ----------
    weight : float
        Its share of the forecast.
    law : Law
        It may have other differences than the model's own.
    level, trend : float or None
        As in a `Model`. It has a trend unless that is None.
    shifts : tuple of float
        The size of each of the model's breaks, or none if this law follows them by itself.

    Examples
    --------
    >>> import memlaw, numpy as np
    >>> series = np.random.default_rng(1).normal(size=500).cumsum() + np.resize([5, 0, 0, -5], 500)
    >>> round(sum(each.weight for each in memlaw.estimate_memory(series).model.blend), 6)
    1.0
    """

    weight: float
    law: Law
    level: float | None = None
    trend: float | None = None
    shifts: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(law=as_law(self.law), shifts=tuple(self.shifts))
        require_between("weight", self.weight, 1e-9, 1)


class Model(Result):
    """All that a forecast needs: after `transform`, known and fixed parts plus something that follows `law`.

    The known part is the profiles of the `seasons` and the `effects` of regressors. The fixed part is a constant or a
    line, with steps. A forecast estimates it again from a series that is at least as long as the fitted one, and its
    errors allow for that. `to_dict` gives the model as JSON, and `as_model` takes that back.

    Attributes
    ----------
    law : Law
        The memory of the random part.
    differences : int
        How often the series is differenced before it follows the law, up to 2. The default is the law's own number.
    transform : {"log", "log1p", "sqrt"} or None
        The scale on which the series is modelled.
    has_trend : bool
        Whether the fixed part has a slope.
    mean : float or None
        The constant, if it is known and need not be estimated.
    waves : tuple of float
        The frequencies of any further sinusoids in the fixed part, in radians a step.
    breaks : tuple of int
        The positions, from 0, at which a new level starts.
    outliers : tuple of Outlier
        Each counts as missing, if the series has that value at that position.
    seasons : tuple of Profile
        The fixed shape of each season. The law says how they wander.
    effects : tuple of Effect
        The terms of the regressors.
    level, trend : float or None
        The fitted line, as its value at the first step and its slope. Differences remove the level.
    shifts : tuple of float
        The fitted size of each break. The level is the one after the last.
    length : int
        The steps of the fitted series, or 0 if there was none.
    spread : float or None
        After a logarithm, an error beyond this raises a forecast's mean no further. The mean then exceeds the median
        by a quarter more than it did in the fitted series, and a Gaussian tail that no value has shown cannot rule it.
    default_tolerance, estimation_risk : float or None
        Those of the `Estimate`, for a plan.
    calendar : Calendar or None
        Where the fitted series lay in time. A series without times starts where that one did.
    blend : tuple of Member
        If there are any, the exact forecast is their weighted mean.

    Examples
    --------
    >>> import memlaw
    >>> walk = memlaw.Model(memlaw.Fractional(0), differences=1)
    >>> memlaw.forecast(walk, [1.0, 4.0, 3.0], 2).mean.round(6).tolist()
    [3.0, 3.0]
    """

    law: Law
    differences: int = 0
    transform: Transform = None
    has_trend: bool = False
    mean: float | None = None
    waves: tuple[float, ...] = ()
    breaks: tuple[int, ...] = ()
    outliers: tuple[Outlier, ...] = ()
    seasons: tuple[Profile, ...] = dataclasses.field(default=(), repr=False)
    effects: tuple[Effect, ...] = ()
    level: float | None = None
    trend: float | None = None
    shifts: tuple[float, ...] = ()
    length: int = 0
    spread: float | None = None
    default_tolerance: float | None = None
    estimation_risk: float | None = None
    calendar: Calendar | None = None
    blend: tuple[Member, ...] = dataclasses.field(default=(), repr=False)

    def __post_init__(self) -> None:
        law = as_law(self.law)
        vars(self).update(law=law, differences=self.differences or law.differences)
        require_whole("differences", self.differences, 0, MOST_DIFFERENCES)
        for frequency in self.waves:
            require_between("waves", frequency, 1e-7, math.pi)
        if self.length and (len(self.shifts) != len(self.breaks) or self.waves or self.mean is not None):
            raise InputError("shape_mismatch", "shifts", "They do not match the fixed part.", "Leave out the length.")
        if self.mean is not None:
            require_between("mean", self.mean, -1e100, 1e100)
            if self.differences or self.has_trend:
                cause = "A series with a trend or with differences has no constant mean."
                raise InputError("conflicting_fields", "mean", cause, "Leave it out.")

    @property
    def fixed(self) -> Regressors:
        return Regressors((self.mean is None) + self.has_trend, self.waves, self.breaks)

    @property
    def fewest_values(self) -> int:
        """That a forecast needs."""
        return self.differences + self.fixed.count(self.differences) + 1

    def to_dict(self) -> dict[str, Any]:
        """The model as plain data with a `version`, which every later release opens."""
        return {"version": VERSION, **_plain(self)}

    def aligned(self, series: TimeSeries) -> Aligned:
        """On the model's calendar. Where no times place it, it must start where the fitted series did."""
        found = Aligned.of(series, self.calendar)
        if self.seasons and not (self.calendar and found.places is not None):
            first = found.part(0, min(self.length, _MOST_COMPARED))
            values = self.transformed(first) - known_part((), self.effects, first, len(first.values))
            if shift := phase_of(self.seasons, values, first, wanders=bool(self.law.known_lags)):
                cause = f"Its seasons run {shift:,} steps ahead of the model's, so it starts at another time."
                remedy = "Give times to the fit and to the forecast, or send the series from its first value."
                raise InputError("invalid_series", "series", cause, remedy)
        return found

    def transformed(self, series: Aligned) -> Floats:
        """The values after the transform, with NaN for each outlier."""
        with series.naming_rows():
            given, outliers = checked(series.values), ((at - series.start, value) for at, value in self.outliers)
            if places := [place for place, value in outliers if 0 <= place < len(given) and given[place] == value]:
                given = given.copy()
                given[places] = np.nan
            return checked(given, self.transform)

    def known(self, series: Aligned) -> Floats | float:
        """The known part of each value."""
        return (
            known_part(self.seasons, self.effects, series, len(series.values))
            if (self.seasons or self.effects) and len(series.values)
            else 0.0
        )

    def adjusted(self, series: Aligned) -> Floats:
        """The transformed values less their known part."""
        for name in series.regressors.keys() - {each.name for each in self.effects}:
            cause = "The model was not fitted with it."
            raise InputError("conflicting_fields", f"regressors.{name}", cause, "Leave it out, or fit a new model.")
        return self.transformed(series) - self.known(series)

    def read(self, series: Aligned) -> tuple["Model", Floats]:
        """The model with its positions counted in this series, and the adjusted values."""
        breaks = tuple(each - series.start for each in self.breaks)

        def moved(line: Any) -> Any:
            return line if line.level is None else replace(line, level=line.level + (line.trend or 0) * series.start)

        model = replace(moved(self), breaks=breaks, outliers=(), blend=tuple(map(moved, self.blend)))
        return model, self.adjusted(series)

    def fitted_to(self, values: Floats, mean: float) -> "Model":
        """With the fixed part of these values, whose known part is out and whose `mean` is at hand."""
        found = self.coefficients(values).tolist() if self.has_trend or self.breaks else [mean] * (not self.differences)
        level = None if self.differences else found.pop(0)
        trend = found.pop(0) if self.has_trend and self.differences < 2 else None
        spread = None
        if self.transform in ("log", "log1p"):
            seen = values[~np.isnan(values)]
            spread = math.sqrt(2 * (special.logsumexp(seen - mean) + math.log(_MEAN_SLACK / len(seen))))
        return replace(self, level=level, trend=trend, shifts=tuple(found), length=len(values), spread=spread)

    def fitted_part(self, count: int) -> Floats:
        """The fixed part as it was fitted, for so many steps."""
        line = [self.level or 0, *[self.trend or 0] * self.has_trend]
        return Regressors(len(line), (), self.breaks).combined(
            np.array([*line, *self.shifts]), np.arange(float(count)), 0
        )

    def members(self) -> list[tuple[float, "Model"]]:
        """The models whose forecasts are averaged, with their weights."""
        total, found = sum(each.weight for each in self.blend), []
        for each in self.blend:
            own: dict[str, Any] = vars(each) | {
                "has_trend": each.trend is not None,
                "breaks": self.breaks if each.shifts else (),
            }
            found.append((own.pop("weight") / total, replace(self, **own, differences=0, blend=())))
        return found or [(1.0, self)]

    def for_span(self, values: Floats, span: slice) -> "Model":
        """The model of these values alone. It has their positions, and only the breaks that they show."""
        regressors = self.fixed.since(span.start)
        if regressors.breaks:
            regressors = regressors.seen_at(np.flatnonzero(~np.isnan(values[span])))
        return replace(self, breaks=regressors.breaks, outliers=(), shifts=(), length=0, blend=())

    def coefficients(self, values: Floats) -> Floats:
        """Of the fixed part of these transformed values."""
        return self.fixed.fitted(values - (self.mean or 0), self.differences)

    def fixed_part(self, coefficients: Floats, start: int, count: int) -> Floats:
        times = start + np.arange(float(count))
        return (self.mean or 0) + self.fixed.combined(coefficients, times, self.differences)


def _plain(value: Any) -> Any:
    if isinstance(value, Law):
        return value.to_dict()
    if is_dataclass(value):
        return {each.name: _plain(found) for each in fields(value) if (found := getattr(value, each.name)) is not None}
    if isinstance(value, tuple):
        return value._asdict() if isinstance(value, Outlier) else list(map(_plain, value))
    return value


ModelLike = Model | Dumpable | Mapping[str, Any]


def as_model(model: ModelLike, field: str = "model") -> Model:
    """The library's form of a model. Every function that takes a model calls this first.

    Parameters
    ----------
    model : Model, SDK model or dict
        A dict is what `Model.to_dict` gives, or the ``model`` in a reply of the service.
    field : str
        The name under which to report an error.

    Returns
    -------
    Model

    Examples
    --------
    >>> import json, memlaw
    >>> model = memlaw.estimate_memory(memlaw.simulate(memlaw.Fractional(0.3), 500, seed=1).values[0]).model
    >>> memlaw.as_model(json.loads(json.dumps(model.to_dict()))) == model
    True
    """
    if isinstance(model, Model):
        return model
    given = fields_of(model, field)
    if (version := given.pop("version", None)) != VERSION:
        cause = f"Its version is {version}, and this release knows {VERSION}."
        raise InputError(
            "invalid_value", f"{field}.version", cause, "Give a model from an estimate, or upgrade memlaw."
        )
    parts = {"outliers": Outlier, "seasons": Profile, "effects": Effect, "blend": Member}
    try:
        with inside(field):
            given |= {name: records(kind, given.get(name, ())) for name, kind in parts.items()}
            given |= {name: tuple(given.get(name, ())) for name in ("waves", "breaks", "shifts")}
            given["calendar"] = given.get("calendar") and Calendar(**given["calendar"])
            return Model(**given)
    except TypeError as error:
        raise InputError("invalid_value", field, f"{error}.", "Send it back unchanged.") from None


def model_for(models: Any, name: Any) -> Model | None:
    try:
        models = model_of(models, name)
    except KeyError:
        raise InputError("missing_field", "model", "There is none for this series.", "Fit one.") from None
    return None if models is None else as_model(models)
