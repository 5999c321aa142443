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
    if len(body) <= 4 * MOST_FIELDS:
        return None
    if body.count(b'"') - body.count(b'\\"') > MOST_ITEMS:
        return _TOO_MANY
    bare = _STRING.sub(b"", body)
    fields = bare.count(b":")
    items = bare.count(b",") + 3 * (bare.count(b"[") + bare.count(b"{") + fields)
    return _TOO_MANY if fields > most_fields or items > MOST_ITEMS else None
