"""Users' values to JSON, and HTTP responses to errors."""

from collections.abc import Mapping
from typing import Any

import httpx
import pydantic_core
from pydantic import ValidationError

from memlaw_client.contract.problem import Problem
from memlaw_client.errors import error_for


def encode(fields: Mapping[str, Any]) -> bytes:
    """The fields that are not None. NaN is sent as it is, so that the service names the field that holds it."""
    body = {name: value for name, value in fields.items() if value is not None}
    return pydantic_core.to_json(body, fallback=_plain, exclude_none=True, inf_nan_mode="constants")


def encode_series(series: Any) -> Any:
    """A list with None for each NaN or pandas NA."""
    if hasattr(series, "isna"):
        series = series.to_numpy(dtype=object, na_value=None)
    values = _plain(series) if hasattr(series, "__array__") else series
    return [None if value != value else value for value in values]


def _plain(value: Any) -> Any:
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "__array__"):
        return (value if hasattr(value, "tolist") else value.__array__()).tolist()
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


def raise_for_problem(response: httpx.Response) -> None:
    if response.is_success:
        return
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        cause = f"{response.url} answered {response.status_code} without a problem document."
        problem = Problem.of(response.status_code, "unexpected_response", cause, "Check the URL and any proxy.")
    seconds = response.headers.get("Retry-After", "")
    raise error_for(problem, float(seconds) if seconds.isdigit() else None)
