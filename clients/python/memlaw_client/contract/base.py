"""Base models and field types."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

LONGEST = 10**15
MOST_ROWS = 10_000


class Request(BaseModel):
    """Refuses unknown fields, so that a misspelt one cannot fall back to a default."""

    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Reply(BaseModel):
    """Keeps unknown fields, so that an older SDK works with a newer service."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True)


class Infinite(Reply):
    """The value is infinite."""

    status: Literal["infinite"] = "infinite"


class Unresolved(Reply):
    """Doubles cannot resolve the value. Its size is at most `at_most`."""

    status: Literal["unresolved"] = "unresolved"
    at_most: float


class Unattainable(Reply):
    """No value meets the request."""

    status: Literal["unattainable"] = "unattainable"


Quantity = float | Infinite | Unresolved


def _whole(value: Any) -> Any:
    """JSON writers spell large whole numbers as 1e15."""
    return int(value) if type(value) is float and value.is_integer() else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_list(value: Any) -> Any:
    """Lets models be built from tuples and numpy arrays."""
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, tuple) else value


WHOLE = BeforeValidator(_whole)
ARRAY = BeforeValidator(_as_list)

Context = Annotated[int, Field(ge=0, le=LONGEST), WHOLE]
Length = Annotated[int, Field(ge=1, le=LONGEST), WHOLE]
Gain = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Memory = Annotated[float, Field(json_schema_extra={"exclusiveMinimum": -0.5, "exclusiveMaximum": 0.5})]
Horizon = Annotated[
    Length | None, Field(description="Count only the lags up to this one. It needs innovations as input.")
]


Predict = Literal["value", "mean", "path"]


class Ahead(Request):
    """The forecast that a request is about."""

    lead: Annotated[int, Field(ge=1, le=10_000), WHOLE] = 1
    """How many steps ahead to forecast."""
    predict: Predict = "value"
    """The value at that lead, the mean of the values up to it, or the path: each of them, with errors averaged."""


def one_or_many(item: Any) -> BeforeValidator:
    """Lets a list field take a single `item` too."""
    return BeforeValidator(_listed, json_schema_input_type=item | Annotated[list[item], Field(min_length=1)])


def at_most(length: int, *, least: int = 0) -> Any:
    """Limits a list. It stops at its first bad item, so that the error stays short."""
    return Field(min_length=least, max_length=length, fail_fast=True)
