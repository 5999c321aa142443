"""Times in any form that users have, as an array of numbers or of clock readings."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from memlaw.errors import InputError
from memlaw.tables.dates import moments

Ticks = NDArray[np.int64]

HOUR = 3600 * 10**6
DAY = 24 * HOUR

_EPOCH, _TICK = datetime(1970, 1, 1), timedelta(microseconds=1)
_YEARS = np.array(["0001", "9999-12-31"], "M8[us]").astype(int)
_DIGITS_OF_A_DATE = re.compile(r"([12]\d{3})(0[1-9]|1[0-2])([0-3]\d)?")

# One for each rule of summer time that many people live under.
ZONES = (
    *("America/New_York", "Europe/Berlin", "Europe/London", "Europe/Helsinki", "Australia/Sydney"),
    *("Pacific/Auckland", "America/Mexico_City", "America/Sao_Paulo", "America/Santiago", "Asia/Jerusalem"),
)


class Times(NamedTuple):
    """`values` are floats, or clock readings in microseconds from 1970. `offsets` are those from UTC, where known."""

    values: NDArray[Any]
    offsets: Ticks | None = None

    @property
    def is_dated(self) -> bool:
        return self.values.dtype.kind == "i"

    def at(self, rows: Any) -> "Times":
        return Times(self.values[rows], None if self.offsets is None else self.offsets[rows])

    @classmethod
    def of(cls, times: Any) -> "Times":
        if isinstance(times, Times):
            return times
        if getattr(getattr(times, "dtype", None), "time_zone", None):
            wall, utc = (cls.of(each.dt.replace_time_zone(None)) for each in (times, times.dt.convert_time_zone("UTC")))
            return cls(wall.values, wall.values - utc.values)
        array = times.to_numpy() if hasattr(times, "to_numpy") else times
        if isinstance(array, np.ndarray) and array.dtype.kind == "M":
            _require(array.ndim == 1, "They are not one column.")
            ticks = array.astype("M8[us]").astype(np.int64)
            _require((ticks >= _YEARS[0]) & (ticks <= _YEARS[1]), "It is missing, or not in the years 1 to 9999.")
            return cls(ticks)
        items = array.tolist() if isinstance(array, np.ndarray) else list(array)
        _require(len(items) > 0, "There are none.")
        if isinstance(items[0], np.datetime64):
            return cls.of(np.array(items, "M8[us]"))
        kind = next((each for each in (Real, str) if isinstance(items[0], each)), date)
        _require([isinstance(each, kind) and each == each for each in items], "It is missing, or of another kind.")
        if kind is Real:
            return cls._of_numbers(np.array(items, dtype=float))
        if kind is str and (items := moments(items)) is None:
            raise refusal("They are not dates in a form that can be read in one way only.")
        return cls._of_dates(items)

    @classmethod
    def _of_numbers(cls, numbers: NDArray[Any]) -> "Times":
        """Numbers such as 20240131 and 202401 are dates."""
        _require(np.abs(numbers) < 1e19, "It is too large.")
        if _DIGITS_OF_A_DATE.fullmatch(f"{numbers[0]:.10g}"):
            parts = [_DIGITS_OF_A_DATE.fullmatch(f"{each:.10g}") for each in numbers.tolist()]
            with suppress(ValueError):
                if all(parts):
                    return cls._of_dates([date(*map(int, each.groups("1"))) for each in parts if each])
        return cls(numbers)

    @classmethod
    def _of_dates(cls, dates: list[Any]) -> "Times":
        found = [each if isinstance(each, datetime) else datetime(each.year, each.month, each.day) for each in dates]
        is_aware = found[0].tzinfo is not None
        _require([(each.tzinfo is not None) == is_aware for each in found], "Only some times have a time zone.")
        if not is_aware:
            return cls(np.array([(each - _EPOCH) // _TICK for each in found]))
        offsets = np.array([(each.utcoffset() or timedelta()) // _TICK for each in found])
        return cls(np.array([(each.replace(tzinfo=None) - _EPOCH) // _TICK for each in found]), offsets)


def as_datetime(ticks: int) -> datetime:
    return _EPOCH + ticks * _TICK


def summer_time(readings: Ticks, zone: str) -> Ticks:
    """The offsets from UTC of these clock readings. An hour that comes twice is in the order of the rows."""
    hours, places = np.unique(readings // HOUR, return_inverse=True)
    clocks, rules = [as_datetime(each * HOUR) for each in hours.tolist()], ZoneInfo(zone)
    offsets = np.array([[rules.utcoffset(each.replace(fold=fold)) // _TICK for each in clocks] for fold in (0, 1)])  # type: ignore[operator]
    forward = slice(None, None, 1 if readings[0] <= readings[-1] else -1)
    is_second = np.ones(len(readings), dtype=int)
    is_second[np.unique(readings[forward], return_index=True)[1]] = 0
    return offsets[is_second[forward], places]


def zone_of(readings: Ticks, step: float) -> str | None:
    """One whose changes of the clocks explain a skipped or a repeated hour, and leave no new one."""
    ordered = np.sort(readings)
    steps = np.diff(ordered)
    suspects = np.append(ordered[:-1][steps == 0], ordered[:-1][steps == step + HOUR] + int(step))
    hours = [as_datetime(each) for each in np.unique(suspects // HOUR * HOUR).tolist()]
    for zone in ZONES if step <= HOUR else ():
        rules = ZoneInfo(zone)
        if any(rules.utcoffset(each) != rules.utcoffset(each.replace(fold=1)) for each in hours):
            offsets = summer_time(readings, zone)
            changes = np.count_nonzero(np.diff(offsets[np.argsort(readings - offsets)]))
            odd = np.count_nonzero(np.diff(np.sort(readings - offsets)) != step)
            if changes and odd <= np.count_nonzero(steps != step) - changes:
                return zone
    return None


def refusal(cause: str, index: int | None = None, remedy: str | None = None) -> InputError:
    remedy = remedy or "Give a date such as 2024-01-31T12:00, or a number, for each value."
    return InputError("invalid_times", "times" if index is None else f"times[{index}]", cause, remedy)


def _require(holds: Any, cause: str) -> None:
    if not np.all(holds):
        raise refusal(cause, int(np.argmin(holds)) if np.ndim(holds) else None)
