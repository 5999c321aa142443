"""How results print: as a table of their fields, in a terminal and in a notebook."""

import dataclasses
import html
import sys
from typing import Any, TypeVar, dataclass_transform

import numpy as np

T = TypeVar("T", bound=type)

_LONGEST_LINE = 100
_MOST_ITEMS = 6


def printed(result: T) -> T:
    """Decorates a dataclass or a named tuple. Long arrays and lists are cut short, and numbers have six digits."""
    result.__repr__, result._repr_html_ = _as_text, _as_html  # type: ignore[assignment, attr-defined, method-assign]
    return result


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Result:
    """A subclass is a frozen dataclass that is `printed`. One that holds arrays needs `eq=False`."""

    def __init_subclass__(cls, eq: bool = True) -> None:
        printed(dataclasses.dataclass(cls, frozen=True, eq=eq))


def _fields(result: Any) -> dict[str, Any]:
    names = (
        result._fields
        if hasattr(result, "_fields")
        else [each.name for each in dataclasses.fields(result) if each.repr]
    )
    return {name: value for name in names if (value := getattr(result, name)) is not None}


def _as_text(result: Any) -> str:
    return _wrapped(
        f"{type(result).__name__}(", [f"{name}={_text(value)}" for name, value in _fields(result).items()], ")"
    )


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return np.array2string(value, sys.maxsize, 6, separator=", ", threshold=_MOST_ITEMS)
    if isinstance(value, dict):
        return _wrapped("{", [f"{name!r}: {_text(each)}" for name, each in value.items()], "}")
    if type(value) in (list, tuple):
        more = [f"and {len(value) - _MOST_ITEMS:,} more"] * (len(value) > _MOST_ITEMS)
        return _wrapped("[", [*map(_text, value[:_MOST_ITEMS]), *more], "]")
    return repr(value)


def _wrapped(opening: str, items: list[str], closing: str) -> str:
    line = opening + ", ".join(items) + closing
    if len(line) <= _LONGEST_LINE and "\n" not in line:
        return line
    return opening + "".join(f"\n{item}," for item in items).replace("\n", "\n    ") + f"\n{closing}"


def _as_html(result: Any) -> str:
    def cell(value: Any) -> str:
        return value._repr_html_() if hasattr(value, "_repr_html_") else f"<pre>{html.escape(_text(value))}</pre>"

    rows = (
        f'<tr><th>{name}</th><td style="text-align:left">{cell(each)}</td></tr>'
        for name, each in _fields(result).items()
    )
    return f"<table><caption>{type(result).__name__}</caption>{''.join(rows)}</table>"
