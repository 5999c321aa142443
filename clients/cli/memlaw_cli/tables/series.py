"""The one column of a table that is the series, oldest value first."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from memlaw_cli.errors import UsageError
from memlaw_cli.files import read_text
from memlaw_cli.tables.cells import DecimalMark, decimal_mark, looks_numeric, parse_number
from memlaw_cli.tables.table import COMMA_HINT, Row, Table

_ISO_DATE = re.compile(r"\d{4}-\d\d")
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Column:
    name: str
    values: list[float | None]


def read_series(path: Path, column: str | None = None, decimal: DecimalMark | None = None) -> Column:
    # Only names can hold other characters, and no result depends on them.
    text = read_text(path, errors="replace")
    try:
        table = Table.of(text, decimal)
        rows = _without_footer(table)
        directions = {index: _direction([row[index] for row in rows]) for index in range(len(table.names))}
        clocks = [index for index, direction in directions.items() if direction and len(table.names) > 1]
        chosen = _choose(table, column, clocks)
        if len(table.names) == 1:
            _check_lone_column(table, rows)
        if not clocks and len(table.names) > 1 and all(_ISO_DATE.match(row[0]) for row in rows):
            _refuse_disorder(rows)
        values = _parse(rows, chosen, decimal or decimal_mark([row[chosen] for row in rows], table.delimiter == ";"))
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    newest_first = bool(clocks) and directions[clocks[-1]] < 0
    return Column(table.names[chosen], values[::-1] if newest_first else values)


def _without_footer(table: Table) -> list[Row]:
    """Drop totals and notes. They lack the digit that every first cell above them has."""
    rows = table.rows
    if not all(_DIGIT.search(row[0]) for row in rows[:5]):
        return rows
    end = len(rows)
    while not _DIGIT.search(rows[end - 1][0]) or not any(map(looks_numeric, rows[end - 1].cells)):
        if end == 1 or rows[end - 1][0][:1].isdigit():
            break
        end -= 1
    if len(table.names) > 1 and 0 not in table.numeric:
        for row in rows[:end]:
            if not _DIGIT.search(row[0]):
                raise UsageError(f"Line {row.line} has no date or index. Remove subtotals and repeated headers.")
    return rows[:end]


def _direction(cells: list[str]) -> int:
    """1 for a column that only rises, as an index or dates do, −1 for one that only falls, and else 0."""
    try:
        keys = cells if all(map(_ISO_DATE.match, cells)) else [float(cell) for cell in cells]
    except ValueError:
        return 0
    if len(set(keys)) < len(keys):
        return 0
    ordered = sorted(keys)
    return 1 if keys == ordered else -1 if keys == ordered[::-1] else 0


def _choose(table: Table, wanted: str | None, clocks: list[int]) -> int:
    listing = ", ".join(table.names)
    if wanted is not None:
        named = [index for index, name in enumerate(table.names) if name.casefold() == wanted.casefold()]
        if len(named) == 1:
            return named[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(table.names):
            return int(wanted) - 1
        raise UsageError(f"'{wanted}' names {len(named)} of the columns ({listing}). Give a name, or a number from 1.")
    choices = [index for index in table.numeric if index not in clocks]
    if len(choices) == 1:
        return choices[0]
    if not choices:
        raise UsageError(f"Every column of numbers only rises or falls, as an index does ({listing}). Pass --column.")
    names = ", ".join(table.names[index] for index in choices)
    hint = f" {COMMA_HINT}" if table.delimiter == "," and len(table.names) == 2 else ""
    raise UsageError(f"Several columns hold numbers ({names}). Choose one with --column.{hint}")


def _check_lone_column(table: Table, rows: list[Row]) -> None:
    steps = [later.line - earlier.line for earlier, later in pairwise(rows)]
    if len(set(steps)) > 1:
        line = rows[steps.index(max(steps))].line + 1
        raise UsageError(f"Line {line} has no value. Write NA there if one is missing, or else delete the line.")
    if not table.has_header and [row.line for row in rows if row[0] == "0"] == [rows[0].line]:
        raise UsageError("The 0 on the first line can be a value or the name that pandas gives. Name the column.")


def _refuse_disorder(rows: list[Row]) -> None:
    rising = rows[0][0] < rows[-1][0]
    for earlier, later in pairwise(rows):
        if earlier[0] == later[0] or (earlier[0] < later[0]) != rising:
            raise UsageError(f"The date on line {later.line} is repeated or out of order. Give one row a date, sorted.")


def _parse(rows: list[Row], column: int, mark: DecimalMark) -> list[float | None]:
    values = []
    for row in rows:
        try:
            values.append(parse_number(row[column], mark))
        except ValueError:
            raise UsageError(
                f"Line {row.line}: '{row[column][:40]}' is not a number. Write NA if it is missing."
            ) from None
    return values
