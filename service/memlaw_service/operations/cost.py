"""The one model of what a request costs, in seconds and in bytes of reply. It reads fields that may be unchecked.

Both are what to expect, and no caps. The seconds choose where a request starts, and a call that overruns becomes a job.
A job reserves the bytes, and may outgrow them. The figures are rounded from `benchmarks/operations.py`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Fields = Mapping[str, Any]

PROBLEM_BYTES = 300
NUMBER_BYTES = 21

_LAW_SECONDS = 1e-3  # to build one, whatever is asked of it
_SECONDS_A_VALUE = 1.5e-6
_LEADS_A_UNIT = 1000  # so many leads take as long again
# With one of these, no closed form answers.
_GENERAL_FIELDS = ("reference", "horizon")


def count(*names: str, most: int = 2**21, default: int = 1) -> Callable[[Fields], int]:
    """The product of these fields, each a whole number or a length. Past `most` it is refused at once."""

    def product(fields: Fields) -> int:
        sizes = (len(each) if isinstance(each := fields.get(name), list | str) else each for name in names)
        found = math.prod(each if isinstance(each, int | float) and each >= 1 else default for each in sizes)
        return int(found) if found <= most else 1

    return product


def items(*names: str) -> Callable[[Fields], int]:
    """The number of rows for fields that take one value or a list of them."""
    return lambda fields: count(*names)({name: each for name in names if isinstance(each := fields.get(name), list)})


def sizes_in(fields: Fields, name: str, most: float) -> list[float]:
    """The valid numbers of a field that takes one value or a list of them."""
    given = each if isinstance(each := fields.get(name), list) else [each]
    return [each for each in given if isinstance(each, int | float) and 0 <= each <= most]


def fields_of(fields: Fields, name: str) -> Fields:
    """Those of a nested object."""
    inner = fields.get(name)
    return inner if isinstance(inner, dict) else getattr(inner, "__dict__", {})


_ONE = count()


@dataclass(frozen=True)
class Cost:
    """A request takes `seconds` and `reply` bytes for each of its `units`, or `quick` seconds with closed forms.

    Without those, a unit takes `effort` times as long. The reply also has `fixed` bytes, `echo` more for each value in
    the body, which its commas count, and as many further `numbers` as that function says.
    """

    seconds: float
    reply: int
    units: Callable[[Fields], int] = _ONE
    quick: float | None = None
    fixed: int = 0
    echo: int = 0
    numbers: Callable[[Fields], float] = lambda _: 0
    effort: Callable[[Fields], float] = _ONE

    def seconds_for(self, fields: Fields, body: bytes) -> float:
        law, lead = fields.get("law"), count("lead")(fields)
        if self.quick and law and law.has_closed_forms and lead == 1 and not any(map(fields.get, _GENERAL_FIELDS)):
            return self.quick * self.units(fields)
        seconds = self.seconds * self.units(fields) * self.effort(fields) * (1 + lead / _LEADS_A_UNIT)
        # The poles share one dense operator.
        building = _LAW_SECONDS * count("poles")(fields_of(fields, "law")) ** 3 if law else 0
        return building + seconds + _SECONDS_A_VALUE * body.count(b",")

    def reply_bytes(self, fields: Fields, body: bytes) -> int:
        rest = self.fixed + NUMBER_BYTES * self.numbers(fields) + self.echo * body.count(b",")
        return self.reply * self.units(fields) + int(rest)
