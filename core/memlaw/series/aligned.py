"""A user's series with its times and regressors, put in order on its calendar."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats
from memlaw.series.observations import refusal
from memlaw.series.outliers import find_outliers
from memlaw.tables.calendar import Calendar, Time, placed
from memlaw.tables.times import HOUR, Ticks, Times
from memlaw_frames import FrameError, Panel, TimeSeries, oldest_first, single, unpacked

T = TypeVar("T")

MOST_REGRESSORS = 64
LONGEST_WINDOW = 27  # steps over which a regressor's effect may be spread

# A regressor may have real spikes, so only these count as errors, of either sign and where they stand far apart.
_CODES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 32767, 32768)


class Frame(Protocol):
    @property
    def columns(self) -> Any: ...


# What may be a panel, so that the type of the answer depends on its contents.
Table = Frame | Mapping[Any, Any]


@dataclass(frozen=True, eq=False)
class Aligned:
    """`values` has NaN for an absent row, and begins at the position `start` of its calendar.

    `places` gives the index in it of each of the user's rows, unless that is the row's own. The `regressors` may go on
    beyond the values. Times that lie on no calendar are `is_uneven`, and have only set the order. `earlier` has
    the last values of the regressors before the start, where they are known.
    """

    values: Floats
    regressors: dict[str, Floats] = field(default_factory=dict)
    calendar: Calendar | None = None
    start: int = 0
    places: Ticks | None = None
    is_uneven: bool = False
    earlier: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, series: TimeSeries, calendar: Calendar | None = None) -> "Aligned":
        """On a model's calendar, or else on its own."""
        if series.fault:
            raise refusal("Its rows cannot be read.", series.fault)
        values = _numbers(series.values, "series")
        regressors = _checked_regressors(series.regressors or {}, len(values))
        if series.times is None or not len(values):
            return cls(values, regressors, calendar)._without_future()
        times, count = Times.of(series.times), len(values)
        if len(times.values) < count:
            cause = f"There are {len(times.values):,} times for {count:,} values."
            raise InputError("shape_mismatch", "times", cause, "Give one for each value.")
        own, positions = placed(times.at(slice(count)), calendar)
        if len(times.values) > count:
            if (times.values[count:] < times.values[:count].max() - (times.is_dated and HOUR)).any():
                cause = "There are more times than values, and those beyond the values are not all later."
                raise InputError("shape_mismatch", "times", cause, "Give one for each value, and then any future ones.")
            if own:
                # The series alone sets the step. Its regressors may have more rows, such as those of weekends.
                future = own.meets(
                    times.at(slice(count, None)), int(positions.max()) + 1, 2 * (len(times.values) - count)
                )
                times, regressors = _kept(np.append(np.ones(count, dtype=bool), future), times, regressors)
            own, positions = placed(times, own)
        calendar, places = own, positions - (start := int(positions[:count].min()))

        regressors = {name: _scattered(each, places) for name, each in regressors.items()}
        return cls(
            _scattered(values, places), regressors, calendar, start, places[:count], not calendar
        )._without_future()

    @classmethod
    def ahead(cls, regressors: Any, calendar: Calendar | None, start: int, horizon: int) -> "Aligned":
        """No values, and the regressors from a position on. Those with times may have other rows too."""
        given = one_series([], [] if calendar else None, regressors)
        columns = _checked_regressors(given.regressors or {}, 0)
        if calendar and given.times:
            times = Times.of(given.times)
            times, columns = _kept(calendar.meets(times, start, 2 * horizon + 8), times, columns)
            if len(times.values):
                calendar, positions = placed(times, calendar)
                columns = {name: _scattered(each, positions - start) for name, each in columns.items()}
        return cls(np.empty(0), columns, calendar, start)

    def _without_future(self) -> "Aligned":
        """In a table, the future of the regressors comes as last rows without a value."""
        if not self.regressors or max(map(len, self.regressors.values())) > len(self.values):
            return self
        return replace(self, values=self.values[: len(np.trim_zeros(~np.isnan(self.values), "b"))])

    def part(self, first: int, stop: int) -> "Aligned":
        later = {name: each[first:] for name, each in self.regressors.items()}
        earlier = {
            name: np.append(self.earlier.get(name, ()), each[:first])[-LONGEST_WINDOW:]
            for name, each in self.regressors.items()
        }
        return Aligned(self.values[first:stop], later, self.calendar, self.start + first, None, self.is_uneven, earlier)

    def slots(self, count: int) -> Ticks:
        """Where so many steps from its start lie in the seasons."""
        return self.calendar.slots(self.start, count) if self.calendar else self.start + np.arange(count)

    def times(self, first: int, count: int) -> list[Time] | None:
        return self.calendar.times(self.start + first, count) if self.calendar else None

    def row_of(self, index: int) -> int:
        """The user's row at this index of the values, or else the next one."""
        if self.places is None:
            return index
        return int(np.where(self.places >= index, self.places, np.inf).argmin())

    def by_rows(self, values: Floats) -> Floats:
        """Something that has an entry for each of the values, in the user's order."""
        if self.places is None:
            return values
        return np.append(values, np.nan)[np.minimum(self.places, len(values))]

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """An error about one value names the user's own row."""
        try:
            yield
        except InputError as error:
            if not (index := re.fullmatch(r"series\[(\d+)\]", error.field)):
                raise
            raise InputError(error.code, f"series[{self.row_of(int(index[1]))}]", error.cause, error.remedy) from None


def _kept(rows: Any, times: Times, columns: dict[str, Floats]) -> tuple[Times, dict[str, Floats]]:
    """Only these rows of the times, and of each column that has a value for every time."""
    return times.at(rows), {name: each[rows] if len(each) == len(rows) else each for name, each in columns.items()}


def _scattered(column: Floats, places: Ticks) -> Floats:
    """Each value at its place, and any further ones after the last."""
    own = np.append(places, places.max() + 1 + np.arange(len(column) - len(places)))[: len(column)]
    found = np.full(own.max(initial=-1) + 1, np.nan)
    found[own] = column
    return found


def _numbers(column: Any, name: str) -> Floats:
    try:
        values = np.asarray(column.to_numpy() if hasattr(column, "to_numpy") else column)
        if values.dtype.kind in "mM":
            raise TypeError("they are times")
        if values.dtype.kind == "O" and hasattr(column, "is_null"):
            values = np.where(column.is_null().to_numpy(), np.nan, values)
        values = values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            "invalid_series", name, f"Not all are numbers: {error}.", "Use NaN for a missing one."
        ) from None
    if (values := values[:, 0] if values.shape[1:] == (1,) else values).ndim != 1:
        raise InputError("invalid_series", name, f"It has the shape {values.shape}.", "Give one column of numbers.")
    return values


def _checked_regressors(regressors: Mapping[str, Any], length: int) -> dict[str, Floats]:
    if len(regressors) > MOST_REGRESSORS:
        raise InputError("too_long", "regressors", f"There are {len(regressors)}.", f"Give at most {MOST_REGRESSORS}.")
    found = {name: _numbers(column, f"regressors.{name}") for name, column in regressors.items()}
    for name, column in found.items():
        if len(column) < length:
            cause = f"It has {len(column):,} values, and the series has {length:,}."
            raise InputError("shape_mismatch", f"regressors.{name}", cause, "Give one for each, and any future ones.")
        if np.fmax.reduce(np.abs(column), initial=0) > 1e100:
            raise InputError("invalid_series", f"regressors.{name}", "A value is too large.", "Mark it as missing.")
        if np.isin(np.abs(column), _CODES).any():
            strays = find_outliers(column)
            found[name] = column.copy()
            found[name][strays[np.isin(np.abs(column[strays]), _CODES)]] = np.nan
    return found


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except FrameError as error:
        raise InputError("invalid_series", error.field, error.cause, error.remedy) from None


def read(series: Any, times: Any, regressors: Any) -> TimeSeries | dict[Any, TimeSeries]:
    with _refusing():
        return unpacked(series, times, regressors)


def one_series(series: Any, times: Any = None, regressors: Any = None) -> TimeSeries:
    with _refusing():
        return single(unpacked(series, times, regressors))


def in_order(series: Any, *, may_sort: bool) -> Any:
    """For what takes no times."""
    with _refusing():
        return oldest_first(series, may_sort=may_sort)


def for_each(given: TimeSeries | Mapping[Any, TimeSeries], answer: Callable[[Any, TimeSeries], T]) -> T | Panel[T]:
    """`answer` takes a name and a series. A lone series has no name, and its errors are raised."""
    return answer(None, given) if isinstance(given, TimeSeries) else Panel[T]().fill(given, answer, InputError)
