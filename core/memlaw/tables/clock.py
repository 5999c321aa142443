"""The columns that say when a row is, and whether the rows are in order."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from memlaw.errors import InputError
from memlaw.tables.calendar import placed
from memlaw.tables.cells import bare_numbers
from memlaw.tables.dates import Key, hour_of_day, is_date, moments, month_number, readings
from memlaw.tables.errors import TableError
from memlaw.tables.rows import Row, sample_of
from memlaw.tables.table import Table

_YEAR = re.compile(r"(.*[ _])?(years?|yr|yyyy|date|timestamp|jahr|datum|année|año|ano|anno|fecha)( ?\(.*\))?")
_COUNTER = re.compile(r"t|time|step|index|period|month|week|day|hour")
# Units within a year, coarsest first, with their largest value.
_CYCLES = {
    re.compile(r"quarter|qtr|quartal"): 4,
    re.compile(r"month|mo|mon|mm|period|monat|mois|mes"): 13,
    re.compile(r"day|dy|dd|doy|date|tag|jour|día"): 366,
    re.compile(r"week|wk|woche"): 53,
    re.compile(r"hour|hr|hh|time|stunde|heure|hora"): 2400,
    re.compile(r"minute|min"): 59,
    re.compile(r"second|sec"): 60,
}
_UNITS = ("quarter", "month", "day", "week", "hour", "minute", "second")
_UNNAMED_CYCLES = [set(range(1, 13)), set(range(1, 32)), set(range(24))]
_NUMBERED_PERIOD = re.compile(r"(?:[qmw]|week )(\d\d?)", re.IGNORECASE)
_LONGEST_CYCLE = 366
_MOST_PERIODS_A_DAY = 300  # beyond this, an hour such as 1430 holds the minutes too


@dataclass(frozen=True)
class Clock:
    """`columns` together tell the time, coarsest first. `indexes` only count rows or time, so none is the series.

    `units` says what each of the columns counts, where that is known.
    """

    columns: list[int]
    indexes: set[int]
    has_dates: bool = False
    comes_round: bool = False
    units: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, table: Table, series: Collection[int]) -> "Clock":
        """The clock among the columns other than `series`. Totals and notes may still be among the rows."""
        others = [column for column in range(len(table.names)) if column not in series and len(table.names) > 1]
        names = {column: table.names[column].lower() for column in others}
        dates = {
            column: len({row[column] for row in sample_of(table.rows) if is_date(row[column])})
            for column in others
            if column not in table.numeric and _mostly(is_date, table.rows, column)
        }
        values = {
            column: _positions([row[column] for row in table.rows])
            for column in others
            if column not in dates and _mostly(lambda cell: _position(cell) is not None, table.rows, column)
        }
        cycles = _cycles(table, names, values)
        numbers = [column for column in values if column in table.numeric]
        counters = [column for column in numbers if _counts(values[column], names[column], column)]
        years = [column for column in values if _YEAR.fullmatch(names[column]) and column not in cycles]
        # The index that pandas and R add counts rows in any order, so it comes last.
        counters.sort(key=lambda column: (not _COUNTER.fullmatch(names[column]), min(values[column]) <= 1))
        leaders = [
            *(column for column in sorted(dates, key=lambda column: -dates[column]) if dates[column] > 1),
            *(column for column in years if cycles or len(set(values[column])) > 1),
            *counters,
            *(column for column in numbers if _one_way_share(values[column]) == 1),
            *(column for column in cycles if _turns(values[column], spelt_out=column not in numbers)),
        ]
        if not leaders:
            return cls([], set())
        leader = leaders[0]
        finer = []
        stamps = [row[leader] for row in table.rows if row[leader]]
        if len(set(stamps)) < len(stamps):
            finer = [column for column in cycles if column != leader]
            if leader in counters and leader not in years and not _COUNTER.fullmatch(names[leader]):
                finer += [column for column in values if column not in finer and set(values[column]) in _UNNAMED_CYCLES]
        comes_round = leader in cycles and leader not in counters
        unit = "year" if leader in years else "count" if _COUNTER.fullmatch(names[leader]) and not comes_round else None
        units = ("date" if leader in dates else unit, *(cycles.get(column) for column in finer))
        return cls([leader, *finer], {leader, *finer, *counters}, leader in dates, comes_round, units)

    @classmethod
    def in_column(cls, table: Table, column: int) -> "Clock":
        """For a column that is known to tell the time."""
        if column in table.numeric:
            return cls([column], {column}, units=("count",))
        if not (clock := cls.of(table, set(range(len(table.names))) - {column})).columns:
            raise TableError(f"The column '{table.names[column]}' does not tell the time. Give it dates or numbers.")
        return clock

    def fits(self, row: Row) -> bool:
        """Whether the row has a time."""
        if self.has_dates and not is_date(row[self.columns[0]]):
            return False
        return all(_position(row[column]) is not None for column in self.columns[self.has_dates :])

    def ordered(self, rows: list[Row]) -> tuple[list[Row], list[Any] | None]:
        """The rows with the oldest first, and their times if the columns give them. Stops at a repeated time."""
        if not self.columns:
            return rows, None
        if (times := self._times(rows)) is None:
            return rows[:: -1 if self._runs_backwards(rows) else 1], None
        try:
            order = np.argsort(placed(times)[1]).tolist()
        except InputError as error:
            if error.field == "times":
                raise TableError(f"Its dates do not form a calendar. {error.cause} {error.remedy}") from None
            raise self._misplaced(rows[int(error.field[len("times[") : -1])]) from None
        return [rows[each] for each in order], [times[each] for each in order]

    def _times(self, rows: list[Row]) -> list[Any] | None:
        first, *finer = ([row[column] for row in rows] for column in self.columns)
        unit, *units = self.units
        if unit is None or None in units or (unit == "count" and finer):
            return None
        leading: list[Any] | None = moments(first) if unit == "date" else [_position(cell) for cell in first]
        if not finer or leading is None:
            return leading
        parts = {name: [_position(cell) or 0 for cell in cells] for name, cells in zip(units, finer, strict=True)}
        if unit == "date" and parts.keys() & {"quarter", "month", "day", "week"}:
            return None
        if max(hours := parts.get("hour", [0])) > _MOST_PERIODS_A_DAY and "minute" not in parts:
            parts["hour"] = [each // 100 + each % 100 / 60 for each in hours]
        with suppress(ValueError, OverflowError):
            if "week" in parts:
                return _weeks(leading, parts["week"]) if len(parts) == 1 else None
            return [_composed(each, {name: parts[name][at] for name in parts}) for at, each in enumerate(leading)]
        return None

    def _misplaced(self, row: Row) -> TableError:
        return TableError(
            f"The date or index '{' '.join(row[column] for column in self.columns)}' on line {row.line} is repeated"
            " or out of order. Give one row for each time, or name the column that tells several series apart.",
            "id",
        )

    def _runs_backwards(self, rows: list[Row]) -> bool:
        """Whether the newest row is first. Stops if a time is repeated or out of order."""
        plain: list[Key] = [tuple(_position(row[at]) or 0 for at in self.columns[self.has_dates :]) for row in rows]
        if self.comes_round:
            plain = _unwound(plain)
        dates = readings([row[self.columns[0]] for row in rows]) if self.has_dates else [[()] * len(rows)]
        orders = [_order([date + rest for date, rest in zip(each, plain, strict=True)]) for each in dates]
        ordered, backwards = max(orders, default=(len(rows), False))
        if ordered < len(rows):
            raise self._misplaced(rows[ordered])
        return backwards


def _weeks(years: list[Any], weeks: list[float]) -> list[Any]:
    """Dates if they are ISO weeks. Where no year has a 53rd, they are fractions of a year."""
    if max(weeks) == 52 and min(weeks) == 1:
        return [year + (week - 1) / 52 for year, week in zip(years, weeks, strict=True)]
    return [datetime.fromisocalendar(int(year), int(week), 1) for year, week in zip(years, weeks, strict=True)]


def _composed(leading: datetime | float, parts: dict[str | None, float]) -> datetime:
    """From a year or a date, and finer columns. Without a month, the day is that of the year."""
    if not isinstance(leading, datetime):
        month = parts.get("month", 3 * parts.get("quarter", 1) - 2)
        leading = datetime(int(leading), int(month), 1) + timedelta(days=parts.get("day", 1) - 1)
    if (hour := parts.get("hour", 0)) > 24:
        raise ValueError("periods of a day, whose length is not known")
    return leading + timedelta(seconds=round(3600 * hour + 60 * parts.get("minute", 0) + parts.get("second", 0)))


def names_a_time(name: str) -> bool:
    return any(each.fullmatch(name.lower()) for each in (_YEAR, _COUNTER, *_CYCLES))


def _mostly(test: Callable[[str], bool], rows: list[Row], column: int) -> bool:
    sample = sample_of(rows)
    return 2 * sum(test(row[column]) for row in sample) > len(sample)


def _positions(cells: list[str]) -> list[float]:
    return bare_numbers(cells, ".") or [value for cell in cells if (value := _position(cell)) is not None]


def _position(cell: str) -> float | None:
    """A number, a month, a time of day or a period such as Q3, as a value that sorts."""
    try:
        return float(cell.replace(",", ".")) if cell[-1:].isdigit() else month_number(cell) or hour_of_day(cell)
    except ValueError:
        return int(period[1]) if (period := _NUMBERED_PERIOD.fullmatch(cell)) else hour_of_day(cell)


def _cycles(table: Table, names: dict[int, str], values: dict[int, list[float]]) -> dict[int, str]:
    """The columns of months, days, hours and the like, coarsest first, with what each counts."""
    ranks: dict[int, int] = {}
    for column, found in values.items():
        name = names[column]
        if column not in table.numeric:
            name = (
                "hour"
                if _mostly(lambda cell: ":" in cell, table.rows, column)
                else "day"
                if max(found) > 13
                else "month"
            )
        for rank, (pattern, largest) in enumerate(_CYCLES.items()):
            if pattern.fullmatch(name) and 0 <= min(found) <= max(found) <= largest:
                ranks[column] = rank
    return {column: _UNITS[ranks[column]] for column in sorted(ranks, key=ranks.__getitem__)}


def _counts(values: list[float], name: str, column: int) -> bool:
    """Whether values count rows or time: they are evenly spaced in some order, or nearly sorted where an index goes."""
    named = bool(_COUNTER.fullmatch(name))
    if (named or column == 0) and _one_way_share(values) > 0.98:
        return True
    tally = Counter(values)
    if len(tally) < 5:
        return False
    steps = sample_of(list(pairwise(sorted(tally))))
    ((_, even_steps),) = Counter(f"{high - low:.6g}" for low, high in steps).most_common(1)
    ((repeats, alike),) = Counter(tally.values()).most_common(1)
    # Months and hours come round again, which years and steps do only in a table of several series.
    is_cycle = repeats > 1 and max(tally) <= _LONGEST_CYCLE and name not in ("t", "step", "index")
    return 3 * even_steps >= 2 * len(steps) and alike >= 0.8 * len(tally) and not is_cycle


def _turns(values: list[float], *, spelt_out: bool) -> bool:
    """Whether months or hours can tell the order without a date. Numbers under such a name may be measurements."""
    return len(set(values)) > 2 and (spelt_out or _one_way_share(values) > 0.7)


def _one_way_share(values: list[float]) -> float:
    rises, falls = (sum(map(compare, values, values[1:])) for compare in (operator.lt, operator.gt))
    return max(rises, falls) / max(len(values) - 1, 1)


def _unwound(keys: list[Key]) -> list[Key]:
    """Each key with the number of times that its months or hours have come round. A long jump is a new round."""
    half = (max(keys)[0] - min(keys)[0]) / 2
    jumps = ((earlier[0] - later[0] > half) - (later[0] - earlier[0] > half) for earlier, later in pairwise(keys))
    return [(rounds, *key) for rounds, key in zip(accumulate(jumps, initial=0), keys, strict=True)]


def _order(keys: list[Key]) -> tuple[int, bool]:
    """How many keys are in order from the start, and whether most of them fall."""
    steps = list(pairwise(keys))
    backwards = sum((later < earlier) - (later > earlier) for earlier, later in steps) > 0
    faults = (
        index for index, (earlier, later) in enumerate(steps, 1) if earlier == later or (later < earlier) != backwards
    )
    return next(faults, len(keys)), backwards
