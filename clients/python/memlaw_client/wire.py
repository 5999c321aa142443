"""Users' values to JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from numbers import Real
from typing import Any

import pydantic_core

from memlaw_client.contract.jobs import BatchLine
from memlaw_client.contract.problem import Problem
from memlaw_client.errors import InvalidRequest, error_for
from memlaw_frames import FrameError, TimeSeries, listed, oldest_first, single, unpacked

_TIMED = ("plan", "estimate", "forecast", "backtest", "sweeps")


def encode(operation: str, fields: Mapping[str, Any]) -> bytes:
    """The fields that are not None. Outside a series NaN is sent as it is, so that the service names its field."""
    body = _with_series_encoded(operation, fields)
    # For a sweep's budgets, None is a choice. Leaving it out would bring the caps back.
    if fields.get("budgets", "absent") is None:
        body["budgets"] = "none"
    if _is_sequence(body.get("requests")):
        body["requests"] = list(map(_line_with_series_encoded, body["requests"]))
    return dump_json(body)


def dump_json(value: Any) -> bytes:
    try:
        return pydantic_core.to_json(value, fallback=_plain, exclude_none=True, inf_nan_mode="constants")
    except pydantic_core.PydanticSerializationError:
        # Only this slower writer can escape a lone surrogate, which must fail its own line and not a whole batch.
        convert = partial(pydantic_core.to_jsonable_python, fallback=_plain, exclude_none=True)
        return json.dumps(value, default=convert).encode()


def encode_series(series: Any) -> Any:
    """A list, or a list of rows, with None for each NaN. What is no sequence is left for the service to refuse."""
    values = _plain(series) if hasattr(series, "__array__") else series
    if hasattr(series, "__array__") and (array := series.__array__()).dtype.kind in "fiu" and (array == array).all():
        return values
    if not _is_sequence(values):
        return values
    return [
        (value if value == value else None) if isinstance(value, float | Real) else encode_series(value)
        for value in values
    ]


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def series_in(fields: Mapping[str, Any]) -> TimeSeries | dict[Any, TimeSeries]:
    with _refusing():
        return unpacked(fields["series"], fields.get("times"), fields.get("regressors"))


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except FrameError as error:
        raise error_for(Problem.of(422, "invalid_series", error.cause, error.remedy, error.field)) from None


def _with_series_encoded(operation: Any, fields: Mapping[str, Any]) -> dict[str, Any]:
    body = {name: value for name, value in fields.items() if value is not None}
    if hasattr(body.get("model"), "to_dict"):
        body["model"] = body["model"].to_dict()
    if "series" not in body:
        return body
    if str(operation).removeprefix("plots/") not in _TIMED:
        with _refusing():
            return body | {"series": encode_series(oldest_first(body["series"], may_sort=operation != "difference"))}
    with _refusing():
        series = single(series_in(body))
    body["series"] = encode_series(_column(series.values))
    if series.times is not None:
        body["times"] = written(series.times)
    if series.regressors:
        body["regressors"] = {name: encode_series(_column(each)) for name, each in series.regressors.items()}
    return body


def _column(values: Any) -> Any:
    return values.to_list() if hasattr(values, "to_list") else values


def written(times: Any) -> Any:
    """Dates as ISO text."""
    if not _is_sequence(times):
        return times
    # numpy's own dates print as ISO text, and its numbers are Real.
    return [
        each if each is None or isinstance(each, str | Real) else getattr(each, "isoformat", each.__str__)()
        for each in listed(times)
    ]


def _line_with_series_encoded(line: Any) -> Any:
    fields = vars(line) if isinstance(line, BatchLine) else line
    if (
        isinstance(fields, Mapping)
        and isinstance(body := fields.get("body"), Mapping)
        and body.keys() & {"series", "model"}
    ):
        # What cannot be unpacked is sent as it is, so that it fails alone.
        with suppress(InvalidRequest):
            return {**fields, "body": _with_series_encoded(fields.get("operation"), body)}
    return line


def _plain(value: Any) -> Any:
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "__array__"):
        return (value if hasattr(value, "tolist") else value.__array__()).tolist()
    # pandas.NA is known by its name, because the SDK does not depend on pandas.
    if type(value).__name__ == "NAType":
        return None
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")
