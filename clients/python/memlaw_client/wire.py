"""Users' values to JSON."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import pydantic_core

from memlaw_client.contract.jobs import BatchLine


def encode(fields: Mapping[str, Any]) -> bytes:
    """The fields that are not None. Outside a series NaN is sent as it is, so that the service names its field."""
    body = _with_series_encoded({name: value for name, value in fields.items() if value is not None})
    # For a sweep's budgets, None is a choice. Leaving it out would bring the caps back.
    if fields.get("budgets", "absent") is None:
        body["budgets"] = "none"
    if _is_sequence(lines := body.get("requests")):
        body["requests"] = [_line_with_series_encoded(line) for line in lines]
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


def _with_series_encoded(body: Mapping[str, Any]) -> Any:
    return {**body, "series": encode_series(body["series"])} if "series" in body else body


def _line_with_series_encoded(line: Any) -> Any:
    fields = vars(line) if isinstance(line, BatchLine) else line
    if isinstance(fields, Mapping) and isinstance(body := fields.get("body"), Mapping) and "series" in body:
        return {**fields, "body": _with_series_encoded(body)}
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
