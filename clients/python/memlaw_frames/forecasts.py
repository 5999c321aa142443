"""Forecasts as a table, laid out like the one that the series came in."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any

from memlaw_frames.roles import Layout, has_columns
from memlaw_frames.series import TimeSeries

COLUMNS = ("step", "mean", "median", "lower", "upper", "standard_error")


def forecasts_as_given(
    series: Any, given: TimeSeries | Mapping[Any, TimeSeries], found: Any, columns: Callable[[Any], Any]
) -> Any:
    """A frame where the `series` came from one, and else what was `found`: a forecast, or a `Panel` of them."""
    if isinstance(given, TimeSeries):
        return forecast_frame({None: columns(found)}, given.layout, is_panel=False) if has_columns(series) else found
    layout = next((each.layout for each in given.values()), None)
    if not (layout and layout.is_panel):
        return found
    rows = {name: columns(found[name]) if name in found else found.errors[name] for name in given}
    return forecast_frame(rows, layout, is_panel=True)


def forecast_frame(
    forecasts: Mapping[Any, Mapping[str, Any] | Exception], layout: Layout | None, *, is_panel: bool
) -> Any:
    """Each forecast has a list for each of `COLUMNS`, and `time`. An error takes one row."""
    import narwhals

    layout = layout or Layout("pandas")
    id, time = layout.id or "unique_id", layout.time or "time"
    columns: dict[str, list[Any]] = {name: [] for name in (id, time, *COLUMNS, "error")}
    for name, found in forecasts.items():
        own = {"error": [str(found)]} if isinstance(found, Exception) else {**found, time: found["time"]}
        count = len(own.get("step") or [0])
        for column, values in columns.items():
            values += [name] * count if column == id else own.get(column) or [None] * count
    times = columns[time] = _restored(columns[time], layout.time_type)
    unused = [id, "error"] * (not is_panel) + [time] * all(each is None for each in times)
    frame = narwhals.from_dict(
        {name: each for name, each in columns.items() if name not in unused}, backend=layout.backend
    )
    frame = frame.with_columns(frame[name].cast(narwhals.Float64) for name in COLUMNS[1:])
    if time not in unused and (zone := getattr(layout.time_type, "time_zone", None)):
        is_aware = any(getattr(each, "tzinfo", None) for each in times)
        own_times = frame[time].dt
        frame = frame.with_columns(own_times.convert_time_zone(zone) if is_aware else own_times.replace_time_zone(zone))
    table = frame.to_native()
    if layout.period_type is not None and time not in unused:
        table[time] = table[time].dt.to_period(layout.period_type.freq)
    index = [each for each in (id, time) if each in layout.index and each not in unused]
    return table.set_index(index) if index else table


def _restored(times: Sequence[Any], dtype: Any) -> list[Any]:
    """Dates as the column had them: with a time of day unless it held plain dates."""

    def restored(time: Any) -> Any:
        if isinstance(time, str):
            time = datetime.fromisoformat(time)
        elif type(time) is date:
            time = datetime(time.year, time.month, time.day)
        if not isinstance(time, datetime):
            return time
        return time.date() if str(dtype) == "Date" else time.astimezone(UTC) if time.tzinfo else time

    return list(map(restored, times))
