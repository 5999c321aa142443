"""What a table holds: one series or a panel, with times and regressors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

_LIBRARIES = ("pandas", "polars", "pyarrow")
_TIME_NAME = re.compile(r"ds|date|time|datetime|timestamp|year|t", re.IGNORECASE)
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


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """The values of one series with their times and regressors. Whatever takes a series takes this.

    Attributes
    ----------
    values : sequence of float
        With NaN or None for a missing one.
    times : sequence, optional
        A date or a number for each value.
    regressors : dict, optional
        Named columns that explain the values.
    layout, fault : optional
        Set by memlaw: how its table was laid out, and why its rows in a file could not be read.

    Examples
    --------
    >>> import memlaw
    >>> series = memlaw.TimeSeries([4.0, 1.0, 3.0], times=[2002, 2001, 2003])
    >>> memlaw.forecast(memlaw.Model(memlaw.Fractional(0), differences=1), series, 2).times
    [2004, 2005]
    """

    values: Any
    times: Any = None
    regressors: Mapping[str, Any] | None = None
    layout: Layout | None = field(default=None, repr=False)
    fault: str | None = field(default=None, repr=False)


def _is_native(value: Any) -> bool:
    return any(each.__module__.partition(".")[0] in _LIBRARIES for each in type(value).__mro__)


def has_columns(value: Any) -> bool:
    """Whether it is a data frame."""
    return _is_native(value) and hasattr(value, "columns")


def unpacked(series: Any, times: Any = None, regressors: Any = None) -> TimeSeries | dict[Any, TimeSeries]:
    """Any form of a series as one, or as the several of a panel. `regressors` may name columns of a frame."""
    names = [regressors] if isinstance(regressors, str) else regressors if isinstance(regressors, list | tuple) else []
    if not all(isinstance(each, str) for each in names) or (names and not has_columns(series)):
        raise FrameError("regressors", "They have no names.", "Give a dict of columns, or name columns of a frame.")
    regressors = None if isinstance(regressors, str | list | tuple) else regressors
    if isinstance(series, Mapping):
        found: TimeSeries | dict[Any, TimeSeries] = {name: single(unpacked(each)) for name, each in series.items()}
    elif has_columns(series) or (_is_native(series) and hasattr(series, "to_frame")):
        found = _read(series if has_columns(series) else series.to_frame("y"), None, None, None, names)
    else:
        found = series if isinstance(series, TimeSeries) else TimeSeries(series)
    if isinstance(found, TimeSeries):
        return _completed(found, times, regressors)
    return {name: _completed(each, times, regressors) for name, each in found.items()}


def single(found: TimeSeries | dict[Any, TimeSeries]) -> TimeSeries:
    if not isinstance(found, TimeSeries):
        raise FrameError("series", f"It is a panel of {len(found):,} series, where one is needed.", "Give one of them.")
    return found


def panel(
    table: Any,
    *,
    id: str | None = None,
    time: str | None = None,
    value: str | Sequence[str] | None = None,
    regressors: Sequence[str] = (),
) -> dict[Any, TimeSeries]:
    """The series of a long or a wide table, where its columns need naming. Whatever takes a series takes the result.

    Parameters
    ----------
    table : DataFrame
        Of pandas, polars or Arrow.
    id : str, optional
        The column that says which series a row belongs to. The default is ``unique_id``, or a level of the index.
    time : str, optional
        The default is ``ds``, the one column of dates, a column with a name such as ``year``, or the index.
    value : str or sequence of str, optional
        The column of values, or those of a wide table. The default is ``y``, or every other column of numbers.
    regressors : sequence of str
        Columns that explain the values.

    Returns
    -------
    dict
        Each `TimeSeries` by its name.

    Raises
    ------
    ValueError
        If a column is absent, or several could be meant.

    Examples
    --------
    >>> import memlaw, pandas as pd
    >>> sales = pd.DataFrame({"shop": [7, 7, 9, 9], "week": [1, 2, 1, 2], "units": [3.0, 5.0, 2.0, 4.0]})
    >>> list(memlaw.panel(sales, id="shop", time="week", value="units"))
    [7, 9]
    """
    found = _read(table, id, time, [value] if isinstance(value, str) else value, regressors)
    return {value if isinstance(value, str) else "y": found} if isinstance(found, TimeSeries) else found


def _read(
    table: Any, id: str | None, time: str | None, values: Sequence[str] | None, regressors: Sequence[str]
) -> TimeSeries | dict[Any, TimeSeries]:
    frame, layout = _with_roles(table, id, time)
    for name in (name for name in (*(values or ()), *regressors) if name not in frame.columns):
        raise FrameError("series", f"It has no column {name!r}.", f"Name one of {', '.join(frame.columns)}.")
    others = [each for each in frame.columns if each not in (layout.id, layout.time, *regressors, *layout.index)]
    numeric = [each for each in others if frame.schema[each].is_numeric()]
    values = values or (["y"] if "y" in others else others if len(others) == 1 else numeric)
    if not values or (layout.id and len(values) > 1):
        cause = f"No one column holds its values ({', '.join(others)})."
        raise FrameError("series", cause, "Call that column y, or name it with `panel`.")

    layout = replace(layout, is_panel=bool(layout.id) or len(values) > 1)

    def series(rows: Any, column: str) -> TimeSeries:
        times = rows[layout.time] if layout.time else None
        return TimeSeries(rows[column], times, {each: rows[each] for each in regressors} or None, layout)

    if layout.id:
        if frame[layout.id].null_count():
            raise FrameError("series", f"A row has no {layout.id}.", "Name its series, or remove it.")
        groups = {key: rows for (key,), rows in frame.group_by(layout.id)}
        return {key: series(groups[key], values[0]) for key in frame[layout.id].unique(maintain_order=True)}
    return series(frame, values[0]) if len(values) == 1 else {each: series(frame, each) for each in values}


def _with_roles(table: Any, id: str | None, time: str | None) -> tuple[Any, Layout]:
    """As a frame of narwhals, with a pandas index among its columns."""
    # Imported here because most calls have no frame.
    import narwhals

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
    time = time or _time_column(frame, [each for each in frame.columns if each != id], levels)
    if not id and len(keys := [each for each in levels if each != time]) and len(levels) > 1:
        if len(keys) > 1:
            frame = frame.with_columns(unique_id=narwhals.concat_str(keys, separator="/"))
        id = "unique_id" if len(keys) > 1 else keys[0]
    return frame, Layout(frame.implementation, id, time, time and frame.schema[time], tuple(levels), period_type)


def _without_index(table: Any) -> tuple[Any, list[str], Any]:
    """An unnamed index of whole numbers only counts the rows. It may still say that they run backwards."""
    index, table = table.index, table.set_axis(list(map(str, table.columns)), axis=1)
    names: list[str] = []
    if index.nlevels == 1 and index.name is None and not _holds_dates(index[:1].tolist()):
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


def _time_column(frame: Any, columns: list[str], levels: list[str]) -> str | None:
    dated = [
        each for each in columns if not frame.schema[each].is_numeric() and _holds_dates(frame[each][:1].to_list())
    ]
    named = [each for each in columns if _TIME_NAME.fullmatch(each)] if len(columns) > 1 else []
    counted = [each for each in levels[-1:] if frame.schema[each].is_numeric()]
    for found in ([each for each in dated if each in levels], [each for each in named if each == "ds"], dated, counted):
        if len(found) > 1 and len(found := [each for each in found if each in named]) != 1:
            raise FrameError(
                "series", "Several columns hold dates.", "Call the series' own ds, or name it with `panel`."
            )
        if found:
            return found[0]
    return next((each for each in named if frame.schema[each].is_integer()), None)


def _completed(series: TimeSeries, times: Any, regressors: Any) -> TimeSeries:
    """Regressors with times of their own are matched by those, and go on beyond the series."""
    if times is not None:
        if _is_native(times) and hasattr(times, "to_frame"):
            column = times.to_frame(name="ds")
            times = _with_roles(column.reset_index(drop=True) if hasattr(column, "index") else column, None, "ds")[0][
                "ds"
            ]
        series = replace(series, times=times)
    if regressors is None:
        return series
    if _is_native(regressors) and not has_columns(regressors):
        regressors = regressors.to_frame()
    if has_columns(regressors):
        frame, layout = _with_roles(regressors, None, None)
        own = frame[layout.time] if layout.time else None
        names = [each for each in frame.columns if each != layout.time and each not in layout.index]
        columns = {name: TimeSeries(frame[name], own) for name in names}
    elif isinstance(regressors, Mapping):
        columns = {str(name): single(unpacked(each)) for name, each in regressors.items()}
    else:
        raise FrameError("regressors", "They have no names.", "Give a dict of columns, or a frame.")
    found = dict(series.regressors or {})
    dated = {name: each for name, each in columns.items() if each.times is not None and series.times is not None}
    if dated:
        tables = {name: dict(zip(listed(each.times), listed(each.values), strict=True)) for name, each in dated.items()}
        known = listed(series.times)
        if not all(table.keys() & set(known) for table in tables.values()):
            raise FrameError("regressors", "They share no time with the series.", "Give both the same kind of times.")
        last = max(known)
        later = sorted({each for table in tables.values() for each in table if each > last})
        series = replace(series, times=known + later) if later else series
        found |= {name: [table.get(each) for each in known + later] for name, table in tables.items()}
    return replace(
        series, regressors=found | {name: each.values for name, each in columns.items() if name not in dated}
    )


def listed(column: Any) -> list[Any]:
    """Any column as a list."""
    return column.to_list() if hasattr(column, "to_list") else list(column)


def oldest_first(table: Any, *, may_sort: bool) -> Any:
    """A pandas table in the order of an index that tells the time. Anything else comes back as it is."""
    index = getattr(table, "index", None) if _is_native(table) else None
    if index is None or callable(index) or index.is_monotonic_increasing:
        return table
    is_counted = index.dtype.kind in "iuf" and (index.is_monotonic_decreasing or index.name is not None)
    first = index[:1].tolist()
    if not (is_counted or (_holds_dates(first) and str(first[0])[:4].isdigit())):
        return table
    if not may_sort:
        raise FrameError("series", "Its index says that the oldest value is not first.", "Sort it by its index.")
    return table.sort_index()
