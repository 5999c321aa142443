"""What a table holds: one series or a panel, with times and regressors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from memlaw_frames.matching import matched_by_time
from memlaw_frames.roles import FrameError, Layout, first_row_number, has_columns, is_native, with_roles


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
        Set by memlaw: how its table was laid out, and why its rows could not be read.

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


def unpacked(series: Any, times: Any = None, regressors: Any = None) -> TimeSeries | dict[Any, TimeSeries]:
    """Any form of a series as one, or as the several of a panel. `regressors` may name columns of a frame."""
    names = [regressors] if isinstance(regressors, str) else regressors if isinstance(regressors, list | tuple) else []
    if not all(isinstance(each, str) for each in names) or (names and not has_columns(series)):
        raise FrameError("regressors", "They have no names.", "Give a dict of columns, or name columns of a frame.")
    regressors = None if isinstance(regressors, str | list | tuple) else regressors
    if isinstance(series, Mapping):
        found: TimeSeries | dict[Any, TimeSeries] = {name: single(unpacked(each)) for name, each in series.items()}
    elif has_columns(series) or (is_native(series) and hasattr(series, "to_frame")):
        found = _read(series if has_columns(series) else series.to_frame("y"), None, None, None, names)
    else:
        found = series if isinstance(series, TimeSeries) else TimeSeries(series)
    layout = found.layout if isinstance(found, TimeSeries) else next((each.layout for each in found.values()), None)
    columns = _regressors_for(series, regressors, layout.id if layout else None)
    if isinstance(found, TimeSeries):
        return _with_regressors(_with_times(found, times), columns(None))
    for name, each in found.items():
        try:
            found[name] = _with_regressors(_with_times(each, times), columns(name))
        except FrameError as error:
            found[name] = replace(each, fault=str(error))
    return found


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
    frame, layout = with_roles(table, id, time, [*(values or ()), *regressors])
    for name in (name for name in (*(values or ()), *regressors) if name not in frame.columns):
        raise FrameError("series", f"It has no column {name!r}.", f"Name one of {', '.join(frame.columns)}.")
    others = [each for each in frame.columns if each not in (layout.id, layout.time, *regressors, *layout.index)]
    firsts = {each: frame[each].drop_nulls()[:1].to_list() for each in others if str(frame.schema[each]) == "Object"}
    numeric = [
        each
        for each in others
        if frame.schema[each].is_numeric() or any(isinstance(first, Real) for first in firsts.get(each, ()))
    ]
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


def _with_times(series: TimeSeries, times: Any) -> TimeSeries:
    if is_native(times) and hasattr(times, "to_frame"):
        column = times.to_frame(name="ds")
        times = with_roles(column.reset_index(drop=True) if hasattr(column, "index") else column, None, "ds")[0]["ds"]
    return series if times is None else replace(series, times=times)


def _regressors_for(series: Any, regressors: Any, id: str | None) -> Callable[[Any], dict[str, TimeSeries]]:
    """The regressors of each series by its name. A long table has rows for each, and any other is shared."""
    if is_native(regressors) and not has_columns(regressors):
        regressors = regressors.to_frame()
    for each in regressors.values() if isinstance(regressors, Mapping) else [regressors]:
        if None not in (labels := {first_row_number(series), first_row_number(each)}) and len(labels) > 1:
            cause = "Their index starts at another row than that of the series."
            raise FrameError("regressors", cause, "Give both the same index, or give arrays to match by position.")
    if not has_columns(regressors):
        if not isinstance(regressors, Mapping | None):
            raise FrameError("regressors", "They have no names.", "Give a dict of columns, or a frame.")
        shared = {str(name): single(unpacked(each)) for name, each in (regressors or {}).items()}
        return lambda _: shared
    frame, layout = with_roles(regressors, id if id in regressors.columns else None, None)
    names = [each for each in frame.columns if each not in (layout.id, layout.time, *layout.index)]
    groups = {key: rows for (key,), rows in frame.group_by(layout.id)} if layout.id else {}

    def columns(name: Any) -> dict[str, TimeSeries]:
        if groups and name not in groups and (name is not None or len(groups) > 1):
            cause = f"They have rows for {len(groups):,} series, and none that is known to be this one."
            raise FrameError("regressors", cause, f"Give it the same {layout.id} in both tables.")
        rows = groups.get(name, frame)
        return {each: TimeSeries(rows[each], rows[layout.time] if layout.time else None) for each in names}

    return columns


def _with_regressors(series: TimeSeries, columns: dict[str, TimeSeries]) -> TimeSeries:
    """Those with times of their own are matched by them, and go on beyond the series."""
    found = dict(series.regressors or {}) | {name: each.values for name, each in columns.items()}
    if dated := {name: (each.times, each.values) for name, each in columns.items() if each.times is not None}:
        times, matched = matched_by_time(series.times, dated)
        series, found = replace(series, times=times), found | matched
    return replace(series, regressors=found or None)
