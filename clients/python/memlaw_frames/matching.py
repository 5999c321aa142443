"""Regressors that have times of their own, matched to those of a series."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any

from memlaw_frames.roles import FrameError


def listed(column: Any) -> list[Any]:
    """Any column as a list."""
    if not hasattr(column, "to_list") and getattr(getattr(column, "dtype", None), "kind", None) == "M":
        column = column.astype("datetime64[us]").tolist()
    return column.to_list() if hasattr(column, "to_list") else list(column)


def matched_by_time(times: Any, dated: dict[str, tuple[Any, Any]]) -> tuple[list[Any] | None, dict[str, list[Any]]]:
    """The series' times followed by all later ones, and each regressor at them. `dated` has their times and values."""
    tables = {name: _by_time(f"regressors.{name}", *each) for name, each in dated.items()}
    known = [] if times is None else _comparable("times", times)
    try:
        last = max(known, default=None)
        later = sorted({each for table in tables.values() for each in table if last is None or each > last})
    except TypeError:
        remedy = "Give both dates or both numbers, and both a time zone or neither."
        raise FrameError("regressors", "Their times are of another kind than those of the series.", remedy) from None
    for name, table in tables.items():
        if times is None and list(table) != later:
            cause = "Its times are not in order or not those of the others, and the series has none to match them by."
            raise FrameError(f"regressors.{name}", cause, "Give the series its times.")
        if 4 * (shared := len(table.keys() & set(known))) < len(set(known)):
            cause = f"It has a row for only {shared:,} of the {len(known):,} times of the series."
            raise FrameError(f"regressors.{name}", cause, "Give one for each. A flag is 0 where nothing happens.")
    matched = {name: [table.get(each) for each in known + later] for name, table in tables.items()}
    if zone := getattr(last, "tzinfo", None):
        later = [each.astimezone(zone) for each in later]
    return None if times is None else known + later, matched


def _by_time(field: str, times: Any, values: Any) -> dict[Any, Any]:
    table = dict(zip(keys := _comparable(field, times), listed(values), strict=True))
    if len(table) < len(keys):
        raise FrameError(field, "One of its times is repeated.", "Give one row for each series and time.")
    return table


def _comparable(field: str, times: Any) -> list[Any]:
    def comparable(time: Any) -> Any:
        if time is None or time != time:
            raise FrameError(field, "One of its times is missing.", "Fill it in, or remove the row.")
        if isinstance(time, str):
            with suppress(ValueError):
                return datetime.fromisoformat(time)
            if not time[:4].isdigit():
                raise FrameError(field, f"The text {time!r} cannot be matched to other times.", "Convert it to dates.")
        return datetime(time.year, time.month, time.day) if type(time) is date else time

    return list(map(comparable, listed(times)))
