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
from memlaw.tables.calendar import Calendar, Time, placed
from memlaw.tables.times import Ticks
from memlaw_frames import FrameError, Panel, TimeSeries, oldest_first, single, unpacked

T = TypeVar("T")

MOST_REGRESSORS = 64
LONGEST_WINDOW = 27  # steps over which a regressor's effect may be spread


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
        calendar, positions = placed(series.times, calendar)
        if len(positions) not in {len(values), *map(len, regressors.values())} and len(positions) < len(values):
            cause = f"There are {len(positions):,} times for {len(values):,} values."
            raise InputError("shape_mismatch", "times", cause, "Give one for each value.")
        places = positions - (start := int(positions[: len(values)].min()))
        end = int(places[: len(values)].max()) + 1
        if (places[len(values) :] < end).any():
            cause = "There are more times than values, and those beyond the values are not all later."
            raise InputError("shape_mismatch", "times", cause, "Give one for each value, and then any future ones.")

        def on_calendar(column: Floats) -> Floats:
            own = np.append(places, places.max() + 1 + np.arange(len(column) - len(places)))[: len(column)]
            found = np.full(own.max() + 1, np.nan)
            found[own] = column
            return found

        regressors = {name: on_calendar(each) for name, each in regressors.items()}
        return cls(
            on_calendar(values), regressors, calendar, start, places[: len(values)], not calendar
        )._without_future()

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


def _numbers(column: Any, name: str) -> Floats:
    try:
        values = np.asarray(column.to_numpy() if hasattr(column, "to_numpy") else column)
        if values.dtype.kind in "mM":
            raise TypeError("they are times")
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


def for_each(panel: Mapping[Any, TimeSeries], answer: Callable[[Any, TimeSeries], T]) -> Panel[T]:
    return Panel[T]().fill(panel, answer, InputError)
