"""Dates in any common spelling, as keys that sort and as moments."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

Key = tuple[float, ...]

_OLDEST_SHORT_YEAR = 69
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:end]: number for number, name in enumerate(_MONTHS.split(), start=1) for end in (3, 4, 9)}
_MONTH = "|".join(_MONTH_NUMBERS)
_PART = rf"(?:\d{{1,4}}|(?:{_MONTH})(?![a-z]))"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?q?({_PART})(?:[-/., ]+[mqw]?|[mqw]|(?=[a-z])|(?<=[a-z]))({_PART})"
    rf"(?:(?:[-/., ]+|(?<=[a-z]))({_PART})(?![\d:]))?\.?(?:[t ,]+(\d\d?(?::\d\d.*)?))?",
    re.IGNORECASE,
)
_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?.*", re.IGNORECASE)


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def month_number(cell: str) -> int | None:
    return _MONTH_NUMBERS.get(cell.lower().rstrip("."))


def hour_of_day(cell: str) -> float | None:
    if not (time := _TIME.fullmatch(cell)):
        return None
    hour = int(time[1]) % 12 + 12 * (time[4].lower() == "pm") if time[4] else int(time[1])
    return hour + int(time[2]) / 60 + float(time[3] or 0) / 3600


def readings(cells: list[str]) -> list[list[Key]]:
    """The keys of a column of dates, once for each order of day, month and year that all of them allow."""
    with suppress(ValueError):
        moments = map(datetime.fromisoformat, cells)
        return [[(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(),) for moment in moments]]
    dates = [date for cell in cells if (date := _DATE.fullmatch(cell))]
    parts = [[month_number(part) or int(part) for part in date.groups()[:3] if part] for date in dates]
    hours = [hour_of_day(f"{date[4]}:00" if (date[4] or "").isdecimal() else date[4] or "") or 0 for date in dates]
    if all(first > 99 for first, *_ in parts):
        return [[(*date, hour) for date, hour in zip(parts, hours, strict=True)]]
    found: list[list[Key]] = []
    for order in ("dmy", "mdy", "ymd", "my", "ym", "md", "dm"):
        fields = [dict(zip(order, date, strict=True)) for date in parts if len(date) == len(order)]
        if len(fields) == len(parts) and all(1 <= date["m"] <= 12 and 1 <= date.get("d", 1) <= 31 for date in fields):
            years = _with_centuries([date.get("y", 0) for date in fields])
            found.append([(y, date["m"], date.get("d", 1), h) for y, date, h in zip(years, fields, hours, strict=True)])
    return found


def moments(cells: list[str]) -> list[datetime] | None:
    """None if they are no dates, lack the year, or can be read in two ways that are equally regular."""
    with suppress(ValueError):
        return list(map(datetime.fromisoformat, cells))
    if not (cells and all(map(is_date, cells))):
        return None
    found, has_year = (
        [],
        all(
            date[3] or re.search(r"\d{4}|^[a-z]+.?\d\d$", date[0].lower())
            for date in map(_DATE.fullmatch, cells)
            if date
        ),
    )
    for keys in readings(cells) if has_year else ():
        with suppress(ValueError, OverflowError):
            century = 1900 if max(keys)[0] >= _OLDEST_SHORT_YEAR else 2000
            found.append([_moment(key, cell.lower(), century) for key, cell in zip(keys, cells, strict=True)])
    ranked = sorted((_irregularity(each), each) for each in found)
    rivals = [each for rank, each in ranked[1:] if rank == ranked[0][0] and each != ranked[0][1]]
    return ranked[0][1] if ranked and not rivals else None


def _moment(key: Key, cell: str, century: int) -> datetime:
    year, part, *day = map(int, key[:-1])
    year += 0 if year > 999 else century
    if re.search(r"\d.?w\d", cell):
        return datetime.fromisocalendar(year, part, *day or [1])
    return datetime(year, 3 * part - 2 if "q" in cell else part, *day or [1]) + timedelta(seconds=round(3600 * key[-1]))  # type: ignore[arg-type]


def _irregularity(dates: list[datetime]) -> tuple[int, float]:
    """How many steps run against the others, and how much longer the longest is than the usual one."""
    steps = [(later - earlier).total_seconds() for earlier, later in pairwise(dates)]
    sizes = sorted(map(abs, steps)) or [1.0]
    backwards = sum(step < 0 for step in steps)
    return min(backwards, len(steps) - backwards), round(sizes[-1] / (sizes[len(sizes) // 2] or 1))


def _with_centuries(years: list[int]) -> list[int]:
    """A year of two digits is the one nearest to the year before it."""
    whole = years[:1]
    for year in years[1:]:
        whole.append(year if year > 99 else year + 100 * round((whole[-1] - year) / 100))
    return whole
