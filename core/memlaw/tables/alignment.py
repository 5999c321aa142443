"""Tables laid out with spaces, in which only its position tells a cell's column."""

import re
from bisect import bisect_right
from dataclasses import replace

from memlaw.tables.cells import is_missing
from memlaw.tables.rows import Row

_CELL = re.compile(r'"[^"]*"|[^ ]+')
_DIGIT = re.compile(r"\d")


def with_blank_cells(rows: list[Row]) -> list[Row]:
    """The rows with an empty cell for each gap. If their numbers do not line up in columns, they stay as they are."""
    body = {row.line: tuple(cell.span() for cell in _CELL.finditer(row.text)) for row in rows if _is_body(row)}
    starts = _column_starts({span for spans in body.values() for span in spans})
    places = {spans: [bisect_right(starts, start) - 1 for start, _ in spans] for spans in set(body.values())}
    if any(len(set(columns)) < len(columns) for columns in places.values()):
        return rows

    def placed(row: Row) -> Row:
        cells = dict(zip(places[body[row.line]], row.cells, strict=False))
        return replace(row, cells=[cells.get(column, "") for column in range(len(starts))])

    return [placed(row) if row.line in body else row for row in rows]


def _is_body(row: Row) -> bool:
    """Titles and notes run across the columns."""
    values = [bool(_DIGIT.search(cell)) or is_missing(cell) for cell in row.cells]
    return values[0] or 2 * sum(values) > len(values)


def _column_starts(spans: set[tuple[int, int]]) -> list[int]:
    starts, reach = [], -1
    for start, end in sorted(spans):
        if start > reach:
            starts.append(start)
        reach = max(reach, end)
    return starts
