"""How much a JSON body holds, without parsing it. Parsed, a body of empty lists takes fifty times its size."""

import re

from memlaw_client.contract.problem import Problem

MOST_ITEMS = 10_000_000
MOST_FIELDS = 100_000

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_TOO_MANY = Problem.of(
    413, "body_too_large", "The body holds too many values, lists or fields.", "Split it into several requests."
)


def too_bulky(body: bytes, most_fields: int = MOST_FIELDS) -> Problem | None:
    """A value counts as one item, and a list, an object or a field as three."""
    # Strings can hold the same characters, but removing them is the slow part.
    if len(body) <= 4 * MOST_FIELDS or _fits(body, most_fields):
        return None
    if body.count(b'"') - body.count(b'\\"') <= MOST_ITEMS and _fits(_STRING.sub(b"", body), most_fields):
        return None
    return _TOO_MANY


def _fits(text: bytes, most_fields: int) -> bool:
    fields = text.count(b":")
    return fields <= most_fields and text.count(b",") + 3 * (text.count(b"[") + text.count(b"{") + fields) <= MOST_ITEMS
