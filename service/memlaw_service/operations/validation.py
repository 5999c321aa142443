"""A validation failure as one problem that names the field, the cause and the remedy."""

import difflib
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from memlaw_client.contract.problem import Problem

if TYPE_CHECKING:
    from memlaw import InputError

_LONGEST_ECHO = 60

_BOUNDS = {
    "greater_than": "above {gt:,.15g}",
    "greater_than_equal": "of at least {ge:,.15g}",
    "less_than": "below {lt:,.15g}",
    "less_than_equal": "of at most {le:,.15g}",
}


def validation_problem(model: type[BaseModel], failure: ValidationError) -> Problem:
    errors = failure.errors(include_url=False, include_input=False)
    # A misspelt field also leaves the intended one missing, and the misspelling is the cause.
    error = min(errors, key=lambda each: each["type"] != "extra_forbidden")
    kind, context = error["type"], error.get("ctx", {})
    fields, tags = _vocabulary(model)
    *parents, last = error["loc"] or [""]
    location = [part for part in parents if part not in tags]
    field = field_path([*location, last])

    if kind == "json_invalid":
        return invalid_json(context["error"])
    if kind == "extra_forbidden":
        nearest = difflib.get_close_matches(str(last)[:_LONGEST_ECHO], fields - {last}, n=1)
        remedy = f"Did you mean '{nearest[0]}'?" if nearest else "Remove it."
        return Problem.of(422, "unknown_field", "There is no such field here.", remedy, field)
    if kind == "union_tag_invalid":
        remedy = f"Give one of {context['expected_tags']}."
        return Problem.of(422, "unknown_kind", "This kind is not supported here.", remedy, f"{field}.kind")
    if kind == "union_tag_not_found":
        return Problem.of(422, "missing_field", "The field is missing.", "Say which kind it is.", f"{field}.kind")
    return Problem.of(422, *explain(kind, error["msg"], context), field or "body")


def input_problem(error: "InputError") -> Problem:
    return Problem.of(422, error.code, error.cause, error.remedy, error.field)


def invalid_json(reason: str) -> Problem:
    return Problem.of(400, "invalid_json", f"The body is not JSON: {reason}.", "Send one JSON object.")


def explain(kind: str, message: str, context: dict[str, Any]) -> tuple[str, str, str]:
    """The code, cause and remedy for one of pydantic's error types."""
    if kind == "missing":
        return "missing_field", "The field is missing.", "Add it."
    if kind == "finite_number":
        return "not_finite", "NaN and infinity are not allowed.", "Give a finite number, or null in a series."
    if kind in _BOUNDS:
        return "out_of_range", "The value is out of range.", f"Give a number {_BOUNDS[kind].format(**context)}."
    if kind in ("too_long", "string_too_long"):
        return "too_long", "It is past its limit.", f"Keep its length to {context['max_length']:,} or less."
    if kind in ("too_short", "string_too_short"):
        return "too_short", "It is empty.", "Give at least one value."
    return "invalid_value", "The value has the wrong form.", f"{message.replace('Input should', 'It should')}."


def field_path(location: Sequence[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:_LONGEST_ECHO]}" for part in location)
    return "".join(parts).removeprefix(".")


@cache
def _vocabulary(model: type[BaseModel]) -> tuple[set[str], set[str]]:
    """Every field name inside a model, and every `kind`. pydantic puts kinds into its error paths."""
    schema = model.model_json_schema()
    properties = [each.get("properties", {}) for each in (schema, *schema.get("$defs", {}).values())]
    return {name for each in properties for name in each}, {
        each["kind"]["const"] for each in properties if "kind" in each
    }
