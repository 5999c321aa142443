"""Which columns of a table tell the time, and which tell its series apart."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

_LIBRARIES = ("pandas", "polars", "pyarrow")
_TIME_NAME = re.compile(r"ds|date|time|datetime|timestamp|year", re.IGNORECASE)
# These may as well be a regressor, so they tell the time only if no value is repeated.
_UNIT_NAME = re.compile(r"t|step|period|quarter|month|week|day|day_?of_?year|doy|hour|minute", re.IGNORECASE)
_DATE_TEXT = re.compile(r"\d{4}[-/.]?[qmw]?\d.*|\d\d?[-/. ]\w+[-/. ]\d\d.*|[a-z]{3,9}[- ]\d\d.*", re.IGNORECASE)


class FrameError(ValueError):
    """A table leaves open which column is what. The library and the SDK raise it again as their own error."""

    def __init__(self, field: str, cause: str, remedy: str) -> None:
        super().__init__(f"{field}: {cause} {remedy}")
        self.field, self.cause, self.remedy = field, cause, remedy


@dataclass(frozen=True)
class Layout:
    """How a table was laid out, so that forecasts can come back in the same way."""

    backend: Any
    id: str | None = None
    time: str | None = None
    time_type: Any = None
    index: tuple[Any, ...] = ()
    period_type: Any = None
    is_panel: bool = False


def is_native(value: Any) -> bool:
    return any(each.__module__.partition(".")[0] in _LIBRARIES for each in type(value).__mro__)


def has_columns(value: Any) -> bool:
    """Whether it is a data frame."""
    return is_native(value) and hasattr(value, "columns")


def with_roles(table: Any, id: str | None, time: str | None, taken: Collection[str] = ()) -> tuple[Any, Layout]:
    """As a frame of narwhals, with a pandas index among its columns. Those that are `taken` tell no time."""
    # Imported here because most calls have no frame.
    import narwhals

    if len(set(names := list(map(str, getattr(table, "column_names", None) or table.columns)))) < len(names):
        raise FrameError("series", "Two of its columns have the same name.", "Rename one.")
    levels: list[str] = []
    period_type = None
    if hasattr(table, "index"):
        table, levels, period_type = _without_index(table)
    frame = narwhals.from_native(table)
    frame = frame.collect() if hasattr(frame, "collect") else frame
    for role, name in (("id", id), ("time", time)):
        if name is not None and name not in frame.columns:
            raise FrameError(role, f"There is no column {name!r}.", f"Name one of {', '.join(frame.columns)}.")
    id = id or ("unique_id" if "unique_id" in frame.columns else None)
    time = time or _time_column(frame, [each for each in frame.columns if each not in (id, *taken)], levels, id)
    if not id and len(keys := [each for each in levels if each != time]) and len(levels) > 1:
        if _names_a_time(keys[-1]) and _UNIT_NAME.fullmatch(time or ""):
            raise _split_time([keys[-1], str(time)])
        if len(keys) > 1:
            frame = frame.with_columns(unique_id=narwhals.concat_str(keys, separator="/"))
        id = "unique_id" if len(keys) > 1 else keys[0]
    return frame, Layout(frame.implementation, id, time, time and frame.schema[time], tuple(levels), period_type)


def _without_index(table: Any) -> tuple[Any, list[str], Any]:
    """An unnamed index of whole numbers only counts the rows. It may still say that they run backwards."""
    index, table = table.index, table.set_axis(list(map(str, table.columns)), axis=1)
    names: list[str] = []
    if index.dtype.kind == "m":
        index = index.total_seconds().rename(index.name or "seconds")
    if _counts_rows(index):
        table = (table.iloc[::-1] if index.dtype.kind in "iuf" and index.is_monotonic_decreasing else table).copy(False)
    else:
        for level, name in enumerate(index.names):
            own = str(name) if name is not None else "ds" if level == index.nlevels - 1 else f"level_{level}"
            if own not in table.columns:
                table.insert(len(names), own, index.get_level_values(level))
            names.append(own)
    period_type = None
    for name in (name for name, dtype in table.dtypes.items() if str(dtype).startswith("period")):
        period_type, table[name] = table[name].dtype, table[name].dt.to_timestamp()
    return table.reset_index(drop=True), names, period_type


def _holds_dates(first: list[Any]) -> bool:
    return any(
        isinstance(each, date)
        or hasattr(each, "to_timestamp")
        or (isinstance(each, str) and _DATE_TEXT.fullmatch(each))
        for each in first
    )


def _counts_rows(index: Any) -> bool:
    return index.nlevels == 1 and index.name is None and not _holds_dates(index.dropna()[:1].tolist())


def first_row_number(table: Any) -> Any:
    """The first label of a pandas index that only counts the rows of a table without times, and else None."""
    index = getattr(table, "index", None) if is_native(table) else None
    if index is None or callable(index) or not len(index) or index.dtype.kind not in "iu" or not _counts_rows(index):
        return None
    return None if has_columns(table) and with_roles(table, None, None)[1].time else index.min()


def _names_a_time(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name) or _UNIT_NAME.fullmatch(name))


def _split_time(columns: list[str]) -> FrameError:
    cause = f"Its time is split over {' and '.join(columns)}."
    return FrameError("series", cause, "Join them into one column of dates, or name the roles with `panel`.")


def _time_column(frame: Any, columns: list[str], levels: list[str], id: str | None) -> str | None:
    numeric = [each for each in columns if frame.schema[each].is_numeric()]
    dated = [each for each in columns if each not in numeric and _holds_dates(frame[each].drop_nulls()[:1].to_list())]
    named = [each for each in columns if _names_a_time(each)] if len(frame.columns) > 1 else []
    counted = [each for each in levels[-1:] if each in numeric]
    for found in ([each for each in dated if each in levels], [each for each in named if each == "ds"], dated, counted):
        if len(found) > 1 and len(found := [each for each in found if each in named]) != 1:
            raise FrameError(
                "series", "Several columns hold dates.", "Call the series' own ds, or name it with `panel`."
            )
        if found:
            return found[0]
    clocks = [each for each in named if each in numeric and _could_count(frame[each], id)]
    for name in clocks:
        if not frame.select(each for each in (id, name) if each).is_duplicated().any():
            return name
    if len(clocks) > 1 and any(map(_TIME_NAME.fullmatch, clocks)):
        raise _split_time(clocks)
    return next(filter(_TIME_NAME.fullmatch, clocks), None)


def _could_count(column: Any, id: str | None) -> bool:
    """Measurements, such as the time that something took, are not whole and not in order."""
    steps = column.diff().drop_nulls()
    one_way = max((steps >= 0).mean() or 0, (steps <= 0).mean() or 0)
    return bool(column.dtype.is_integer() or one_way > (0.9 if id else 0.99))


def oldest_first(table: Any, *, may_sort: bool) -> Any:
    """A pandas table in the order of an index that tells the time. Anything else comes back as it is."""
    index = getattr(table, "index", None) if is_native(table) else None
    if index is None or callable(index) or index.is_monotonic_increasing:
        return table
    is_counted = index.dtype.kind in "iuf" and (index.is_monotonic_decreasing or index.name is not None)
    first = index[:1].tolist()
    if not (is_counted or (_holds_dates(first) and str(first[0])[:4].isdigit())):
        return table
    if not may_sort:
        raise FrameError("series", "Its index says that the oldest value is not first.", "Sort it by its index.")
    return table.sort_index()
