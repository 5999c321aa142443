"""Users' values to JSON and headers, and HTTP responses to errors."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import httpx
import pydantic_core
from pydantic import ValidationError

from memlaw_client.contract.jobs import BatchLine
from memlaw_client.contract.problem import Problem
from memlaw_client.errors import MemlawError, ProblemError, error_for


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


def header_text(name: str, text: str) -> str:
    """`text` without white space at its ends. The HTTP library's own refusal would quote it, and it may be a secret."""
    if not re.fullmatch(r"[ -~]*", text := text.strip()):
        raise MemlawError(f"The {name} has a line break or a character that is not printable ASCII. Copy it again.")
    return text


def raise_for_problem(response: httpx.Response) -> None:
    if response.is_success:
        is_picture = response.headers.get("Content-Type", "").startswith(("image/", "application/pdf"))
        if not (response.status_code == 204 or is_picture or response.content.lstrip().startswith(b"{")):
            raise unexpected_response(response)
        return
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        raise unexpected_response(response) from None
    raise _error(problem, response)


def unexpected_response(response: httpx.Response) -> ProblemError:
    cause = f"{response.url} answered {response.status_code}, but not as a memlaw service does."
    return _error(
        Problem.of(response.status_code, "unexpected_response", cause, "Check the URL and any proxy."), response
    )


def _error(problem: Problem, response: httpx.Response) -> ProblemError:
    seconds = response.headers.get("Retry-After", "")
    return error_for(problem, float(seconds) if seconds.isdigit() else None)
