"""The regular calendar that a series' times lie on.

A time has three numbers, all 0 at the calendar's start. Its *cell* counts steps. Its *slot* counts only the cells of
the week that are ever open, so a season is a fixed number of slots. Its *position* also leaves out the holidays, so the
law's lags are positions. An open slot without a row is a missing value.
"""

import math
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from functools import cached_property
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from memlaw.errors import InputError, require_between
from memlaw.printing import Result
from memlaw.tables.times import DAY, HOUR, ZONES, Ticks, Times, as_datetime, refusal, summer_time, zone_of

Time = datetime | date | float
DayOfMonth = int | Literal["first weekday", "last weekday"]

LONGEST_CALENDAR = 10_000_000

_WEEK = 7 * DAY
_YEAR_IN_DAYS = 365.25
_JITTER = 0.3  # of a step
_ON_THE_GRID = 0.98  # the share of the times that must be, for the others to count as misplaced
_LONGEST_HOLIDAY = 7  # in open days; a longer absence is a gap
_MOST_CELLS = 7 * 24 * 60


class Calendar(Result):
    """When the values of a series fall. `estimate_memory` finds it from their times.

    Attributes
    ----------
    start : str or float
        The first time, as an ISO date or a number.
    unit : {"second", "month", "number"}
        What `step` counts.
    step : float
        From one value to the next.
    open : tuple of int
        If some steps of the week never have a value, as at weekends: those that do, counted from `start`.
    holidays : tuple of int
        The open steps that were closed all the same, counted among the open ones.
    day : int or str
        The day of the month, for monthly steps. 31 is always the last one.
    zone : str or None
        A time zone whose summer time the clock follows, where the times did not say so themselves. With `open`, it is
        the opening hours that follow it, on a clock such as UTC that does not.

    Examples
    --------
    >>> import memlaw
    >>> ends = memlaw.Calendar.of(["2024-01-31", "2024-02-29", "2024-04-30"])
    >>> ends.unit, ends.step, str(ends.times(4, 1)[0])
    ('month', 1.0, '2024-05-31')
    """

    start: str | float
    unit: Literal["second", "month", "number"]
    step: float
    open: tuple[int, ...] = ()
    holidays: tuple[int, ...] = ()
    day: DayOfMonth = 1
    zone: str | None = None

    def __post_init__(self) -> None:
        vars(self).update(open=tuple(self.open), holidays=tuple(self.holidays))
        require_between("step", self.step, 1 if self.unit == "month" else 1e-6 * self._origin.is_dated or 1e-100, 1e19)
        lists = (np.array(each) for each in ((-1, *self.open, self._week), self.holidays))
        is_sound = all((np.diff(each) > 0).all() for each in lists) and self.open[:1] in ((), (0,))
        if not is_sound or self.zone not in (None, *ZONES) or self._origin.is_dated == (self.unit == "number"):
            raise InputError("shape_mismatch", "start", "The calendar's parts do not match.", "Send it back unchanged.")

    @classmethod
    def of(cls, times: Any) -> "Calendar | None":
        """The calendar of some times in any order, or None if they are not evenly spaced.

        Parameters
        ----------
        times : sequence
            Dates, ISO strings or numbers.
        """
        given = Times.of(times)
        if len(values := np.unique(given.values)) < 2:
            return None
        if not given.is_dated:
            step = _step_of(np.diff(values))
            # Numbers such as 2024.12 or 202452 jump at each new year, which is no gap.
            return cls(float(values[0]), "number", step) if step and np.ptp(values) < 1.5 * step * len(values) else None
        start = as_datetime(int(values[0]))
        if (day := _day_of_month(values)) is not None:
            step = _step_of(np.diff(_months(values)))
            return cls(_written(start), "month", step, day=day) if step else None
        if not (step := _step_of(np.diff(values))):
            return None
        calendar = cls(_written(start), "second", step / 1e6)
        if (cells := calendar._open_cells(values)) or given.offsets is None or step >= DAY:
            # Trading hours that are written in UTC move when the market's clocks change.
            for zone in ZONES if cells and step <= HOUR else ():
                if (shifts := _summer_shifts(values, zone, values[:1])).any():
                    moved = calendar._open_cells(values + shifts)
                    calendar, cells = (
                        (replace(calendar, zone=zone), moved) if 0 < len(moved) < len(cells) else (calendar, cells)
                    )
            return replace(calendar, open=cells)
        # Such times are instants, and are written in the latest offset.
        first, last = (int(given.offsets[each]) for each in (given.values.argmin(), given.values.argmax()))
        start = as_datetime(int(values[0]) - first + last).replace(tzinfo=timezone(timedelta(microseconds=last)))
        return replace(calendar, start=start.isoformat())

    @cached_property
    def _origin(self) -> Times:
        return Times.of([self.start]) if isinstance(self.start, str) else Times(np.array([float(self.start)]))

    @property
    def _ticks(self) -> float:
        return round(self.step * 1e6) if self.unit == "second" else self.step

    @property
    def _week(self) -> int:
        """In cells, or 0 if it is no whole number of them."""
        return int(_WEEK // self._ticks) if self.unit == "second" and not _WEEK % self._ticks else 0

    def _open_cells(self, values: Ticks) -> tuple[int, ...]:
        """Those that ever have a value, if chance does not explain the others."""
        if not 1 < (week := self._week) <= _MOST_CELLS or np.ptp(values) > LONGEST_CALENDAR * self._ticks:
            return ()
        cells = np.rint((values - values[0]) / self._ticks).astype(int)
        chances, seen = (np.bincount(each % week, minlength=week) for each in (np.arange(cells[-1] + 1), cells))
        if cells[-1] < 3 * week and not week % 7:
            # So few weeks show only the closed hours of a day, and a weekend.
            hours, weekdays = np.arange(week) % (week // 7), (values[0] + np.arange(week) * self._ticks) // DAY % 7
            is_open = np.isin(hours, hours[seen > 0]) | (cells[-1] < 3 * week // 7)
            is_open &= np.isin(weekdays, [0, 1, 4, 5, 6, *weekdays[(seen > 0)]]) | (chances[weekdays == 2].sum() == 0)
            is_clear = seen.sum() > 0.8 * chances[is_open].sum()
        else:
            is_open = seen > 0
            is_clear = week * (1 - seen.sum() / chances[is_open].sum()) ** chances.min() < 0.05
        return tuple(np.flatnonzero(is_open).tolist()) if is_clear and not is_open.all() else ()

    @property
    def periods(self) -> list[float]:
        """The hour, the day, the week and the year, in slots, where they are at least 2."""
        if self.unit != "second":
            found = [12 / self.step] * (self.unit == "month")
        elif self.open:
            days = np.bincount(self._days(np.array(self.open)) % 7)
            found = [days.max()] * (len(set(days[days > 0])) == 1) + [
                len(self.open),
                len(self.open) * _YEAR_IN_DAYS / 7,
            ]
        else:
            found = [
                each / self._ticks for each in (*[HOUR] * (4 * self._ticks <= HOUR), DAY, _WEEK, _YEAR_IN_DAYS * DAY)
            ]
        return sorted({float(each) for each in found if each >= 2})

    def _days(self, cells: Ticks) -> Ticks:
        return (self._origin.values[0] + cells * int(self._ticks)) // DAY

    def placed(self, times: Times) -> tuple["Calendar", Ticks]:
        """The position of each time, and the calendar with the holidays and the summer time that they show."""
        if times.is_dated != self._origin.is_dated:
            raise _off_calendar("The model's are dates and these are numbers, or the other way round.")
        calendar = self
        if self.unit == "second" and not (self.open or self.zone) and times.offsets is None:
            calendar = replace(
                self, zone=None if self._origin.offsets is not None else zone_of(times.values, self._ticks)
            )
        slots = calendar._cells(times)
        if self.open:
            weeks, cells = np.divmod(slots, self._week)
            ranks = np.searchsorted(self.open, cells)
            if len(closed := np.flatnonzero(~np.isin(cells, self.open))):
                raise _off_calendar("The fitted series never had a value at this time of the week.", int(closed[0]))
            slots = weeks * len(self.open) + ranks
            calendar = replace(calendar, holidays=calendar._holidays_among(slots))
        holidays = np.array(calendar.holidays, dtype=int)
        return calendar, slots - np.searchsorted(holidays, slots) + np.count_nonzero(holidays < 0)

    def _cells(self, times: Times) -> Ticks:
        origin, values = self._origin, times.values
        if self.unit == "month":
            elapsed = _months(values) - _months(origin.values)
        elif self.zone and self.open:
            elapsed = values - origin.values + _summer_shifts(values, self.zone, origin.values)
        elif self.zone:
            offsets = summer_time(values, self.zone) if times.offsets is None else times.offsets
            elapsed = values - origin.values - (offsets - summer_time(origin.values, self.zone))
        elif times.offsets is None or origin.offsets is None or self.open:
            elapsed = values - origin.values
        else:
            elapsed = values - origin.values - (times.offsets - origin.offsets)
        order = np.argsort(elapsed, kind="stable")
        places = elapsed[order] / self._ticks
        if np.abs(places).max() > 1e15 or np.ptp(places) > LONGEST_CALENDAR:
            raise refusal(f"They span more than {LONGEST_CALENDAR:,} steps.", remedy="Look for a mistyped one.")
        steps = np.diff(places)
        if np.mean(np.abs(places - np.rint(places)) < _JITTER) >= _ON_THE_GRID:
            cells = np.rint(places)
        elif np.mean(np.abs(steps - np.rint(steps)) < _JITTER) >= _ON_THE_GRID if len(steps) else False:
            # A clock that runs a little fast or slow.
            cells = np.rint(np.append(places[0], steps)).cumsum()
        else:
            raise _off_calendar("They do not lie a whole number of its steps apart.")
        if len(twice := np.flatnonzero(np.diff(cells) == 0)):
            raise _repeated(int(order[twice[0] + 1]))
        if len(cells) > 10 and not self.open and np.diff(cells).min() > 1:
            raise _off_calendar("Their step is longer.")
        return cells.astype(int)[np.argsort(order)]

    def _cells_of(self, slots: Ticks) -> Ticks:
        if not self.open:
            return slots
        weeks, ranks = np.divmod(slots, len(self.open))
        return weeks * self._week + np.array(self.open)[ranks]

    def _holidays_among(self, slots: Ticks) -> tuple[int, ...]:
        """Whole days without a value, in short runs. Outside these times, the known holidays stand."""
        span = np.arange(slots.min(), slots.max() + 1)
        days, places = np.unique(self._days(self._cells_of(span)), return_inverse=True)
        is_absent = np.bincount(places[slots - span[0]], minlength=len(days)) == 0
        runs = np.cumsum(~is_absent)
        found = span[(is_absent & (np.bincount(runs)[runs] <= _LONGEST_HOLIDAY + 1))[places]]
        known = np.array(self.holidays, dtype=int)
        return tuple(np.union1d(found, np.setdiff1d(known, slots)).tolist())

    def slots(self, first: int, count: int) -> Ticks:
        """Of so many positions from the first."""
        holidays, positions = np.array(self.holidays, dtype=int), first + np.arange(count)
        before = np.count_nonzero(holidays < 0)
        return positions - before + np.searchsorted(holidays - np.arange(len(holidays)) + before, positions, "right")

    def times(self, first: int, count: int) -> list[Time] | None:
        """Of so many positions from the first, or None if they lie beyond the year 9999."""
        cells = self._cells_of(self.slots(first, count))
        if self.unit == "number":
            numbers = (float(self.start) + self.step * cells).round(10).tolist()
            return [int(each) if each.is_integer() else each for each in numbers]
        origin = int(self._origin.values[0])
        try:
            as_datetime(origin + int(int(cells[-1]) * self._ticks * (31 * DAY if self.unit == "month" else 1)))
        except OverflowError:
            return None
        ticks = self._in_months(cells) + origin % DAY if self.unit == "month" else origin + cells * int(self._ticks)
        start = datetime.fromisoformat(str(self.start))
        if self.zone and self.open:
            ticks = ticks - _summer_shifts(ticks, self.zone, self._origin.values)
        elif self.zone:
            start = start.replace(tzinfo=ZoneInfo(self.zone))
        if start.tzinfo:
            moments = (start.astimezone(UTC) + timedelta(microseconds=each - origin) for each in ticks.tolist())
            local = [each.astimezone(start.tzinfo) for each in moments]
            return [each.replace(tzinfo=None, fold=0) if self.zone else each for each in local]
        found: list[Time] = (
            ticks.astype("M8[us]").astype("M8[us]" if (ticks % DAY).any() or self._is_subdaily else "M8[D]").tolist()
        )
        return found

    def meets(self, times: Times, first: int, count: int) -> NDArray[np.bool_]:
        """Whether each time is the nearest to one of so many positions from the first. Finer times are thinned so."""
        if times.is_dated != self._origin.is_dated:
            raise _off_calendar("The model's are dates and these are numbers, or the other way round.")
        if not (count and len(times.values) and (own := self.times(first, count))):
            return np.zeros(len(times.values), dtype=bool)
        steps = Times.of(own) if times.is_dated else Times(np.array(own, dtype=float))
        wanted, given = steps.values, times.values
        if steps.offsets is not None and times.offsets is not None:
            wanted, given = wanted - steps.offsets, given - times.offsets
        ordered = np.sort(given)
        nearest = ordered[np.searchsorted(ordered[:-1] + np.diff(ordered) / 2, wanted)]
        step = self._ticks * (31 * DAY if self.unit == "month" else 1)
        is_finer = len(ordered) > 1 and np.median(np.diff(ordered)) < (1 - _JITTER) * step
        reach = step * (1e-3 if is_finer else _JITTER)
        return np.isin(given, nearest[np.abs(nearest - wanted) < reach])

    @property
    def _is_subdaily(self) -> bool:
        return self.unit == "second" and bool(self._ticks % DAY)

    def _in_months(self, cells: Ticks) -> Ticks:
        months = (_months(self._origin.values) + cells * int(self.step)).astype("M8[M]")
        first, last = months.astype("M8[D]"), (months + 1).astype("M8[D]") - 1
        if self.day == "first weekday":
            days = np.busday_offset(first, 0, "forward")
        else:
            days = (
                np.busday_offset(last, 0, "backward")
                if isinstance(self.day, str)
                else np.minimum(first + self.day - 1, last)
            )
        return days.astype("M8[us]").astype(np.int64)


def placed(times: Any, calendar: Calendar | None = None) -> tuple[Calendar | None, Ticks]:
    """The position of each time on this calendar, or on their own. Uneven times have none, and give only an order."""
    given = Times.of(times)
    if calendar:
        return calendar.placed(given)
    try:
        if calendar := Calendar.of(given):
            calendar, positions = calendar.placed(given)
            _refuse_stray(np.sort(positions))
            return calendar, positions
    except InputError as error:
        if error.code != "off_calendar":
            raise
    instants = given.values - (0 if given.offsets is None else given.offsets)
    order = np.argsort(instants, kind="stable")
    if len(twice := np.flatnonzero(np.diff(instants[order]) == 0)):
        raise _repeated(int(order[twice[0] + 1]))
    return None, np.argsort(order)


def _refuse_stray(positions: Ticks) -> None:
    gaps = np.diff(positions)
    for end, gap in (("earliest", gaps[0]), ("latest", gaps[-1])) if len(gaps) > 10 else ():
        if gap > gaps.sum() - gap:
            cause = f"The {end} lies {gap:,} steps from the others, which is more than they span."
            raise refusal(cause, remedy="Correct it, or remove its row.")


def _summer_shifts(ticks: Ticks, zone: str, origin: Ticks) -> Ticks:
    return summer_time(ticks, zone) - summer_time(origin, zone)


def _repeated(index: int) -> InputError:
    remedy = "Give one value for each time. For several series, give a panel."
    return refusal("It is repeated, or lies within one step of another.", index, remedy)


def _off_calendar(cause: str, index: int | None = None) -> InputError:
    field = "times" if index is None else f"times[{index}]"
    remedy = "Give times like those that the model was fitted to, or fit a new one."
    return InputError("off_calendar", field, f"The times do not fit the model's calendar. {cause}", remedy)


def _written(moment: datetime) -> str:
    return moment.isoformat().removesuffix("T00:00:00")


def _months(ticks: Ticks) -> Ticks:
    return ticks.astype("M8[us]").astype("M8[M]").astype(np.int64)


def _day_of_month(ticks: Ticks) -> DayOfMonth | None:
    """None unless the times lie in different months, all within a few days of one place in them."""
    if not np.diff(months := _months(ticks)).all():
        return None
    first, after = (each.astype("M8[M]").astype("M8[D]").astype(int) for each in (months, months + 1))
    days, left = ticks // DAY - first + 1, after - ticks // DAY - 1
    has_weekdays_only = np.is_busday((ticks // DAY).astype("M8[D]")).all()
    if left.max() <= 4 and np.ptp(days):
        return "last weekday" if left.any() and has_weekdays_only else 31 if np.median(left) == 0 else int(days.max())
    if np.ptp(days) > 6:
        return None
    return "first weekday" if np.ptp(days) and days.max() <= 5 and has_weekdays_only else int(np.median(days))


def _step_of(gaps: NDArray[Any]) -> float | None:
    """The usual gap, or a divisor of it that all others share. None if too few gaps are single steps."""
    sizes, counts = np.unique(gaps, return_counts=True)
    usual = float(sizes[counts.argmax()] if 3 * counts.max() >= len(gaps) else np.median(gaps))
    for step in (usual / parts for parts in (1, 2, 3, 4)):
        if np.mean(np.abs(gaps / step - np.rint(gaps / step)) < 1e-3) >= _ON_THE_GRID and 3 * counts.max() >= len(gaps):
            return float(f"{step:.12g}")
    # Times with jitter, or numbers that were rounded, such as the months of a year to three decimals.
    steps = np.rint(gaps / np.median(gaps))
    step = float(gaps.sum() / max(steps.sum(), 1))
    if not (steps.all() and np.mean(np.abs(gaps / step - steps) < _JITTER) >= _ON_THE_GRID):
        return None
    if gaps.dtype.kind == "f":
        return step
    whole = (round(step / unit) * unit for unit in (DAY, HOUR, HOUR // 60, 10**6, 1))
    return float(next(each for each in whole if math.isclose(each, step, rel_tol=0.005, abs_tol=0.5)))
