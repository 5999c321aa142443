"""The one column of a table that is the series, oldest value first."""

import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from memlaw_cli.errors import UsageError
from memlaw_cli.files import decoded, read_bytes
from memlaw_cli.tables.binary import as_text, binary_columns
from memlaw_cli.tables.cells import DecimalMark, decimal_mark, parse_number
from memlaw_cli.tables.clock import Clock
from memlaw_cli.tables.rows import COMMA_HINT, Row
from memlaw_cli.tables.table import Table
from memlaw_cli.tables.totals import data_rows, refuse_unlabelled_total


@dataclass(frozen=True)
class Column:
    name: str
    values: list[float | None]


def read_series(path: Path, column: str | None = None, decimal: DecimalMark | None = None) -> Column:
    data = read_bytes(path)
    try:
        if (columns := binary_columns(data)) is None:
            # Only names can hold other characters, and no result depends on them.
            text = decoded(data, "It", errors="replace")
        elif column is None and (plain := _plain_column(columns)):
            return plain
        else:
            text, decimal = as_text(columns), "."
        table = Table.of(text, decimal)
        wanted = None if column is None else _named(table, column)
        clock = Clock.of(table, wanted)
        rows = data_rows(table, clock)
        table.check_widths(rows)
        newest_first = clock.runs_backwards(rows)
        chosen = _only_choice(table, clock) if wanted is None else wanted
        if len(table.names) == 1:
            _refuse_gaps(rows)
        values = _parse(rows, chosen, decimal or decimal_mark([row[chosen] for row in rows], table.delimiter))
        refuse_unlabelled_total(rows, values)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return Column(table.names[chosen], values[::-1] if newest_first else values)


def _plain_column(columns: dict[str, list[Any]]) -> Column | None:
    """A lone column of numbers leaves nothing to decide."""
    if len(columns) != 1:
        return None
    ((name, cells),) = columns.items()
    if not all(cell is None or type(cell) in (int, float) for cell in cells):
        return None
    return Column(name, [None if cell is None or math.isnan(cell) else float(cell) for cell in cells])


def _named(table: Table, wanted: str) -> int:
    named = [index for index, name in enumerate(table.names) if name.casefold() == wanted.casefold()]
    if len(named) == 1:
        return named[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(table.names):
        return int(wanted) - 1
    cause = f"'{wanted}' names {len(named)} of the columns ({', '.join(table.names)}).{table.caveat}"
    raise UsageError(f"{cause} Give a name, or a number from 1.")


def _only_choice(table: Table, clock: Clock) -> int:
    choices = [index for index in table.numeric if index not in clock.indexes]
    if len(choices) == 1:
        return choices[0]
    if not choices:
        raise UsageError(f"Every column of numbers looks like an index ({', '.join(table.names)}). Pass --column.")
    names = ", ".join(table.names[index] for index in choices)
    hint = f" {COMMA_HINT}" if table.delimiter == "," and len(table.names) == 2 else ""
    raise UsageError(f"Several columns hold numbers ({names}).{table.caveat} Choose one with --column.{hint}")


def _refuse_gaps(rows: list[Row]) -> None:
    steps = [later.line - earlier.line for earlier, later in pairwise(rows)]
    if len(set(steps)) > 1:
        line = rows[steps.index(max(steps))].line + 1
        raise UsageError(f"Line {line} has no value. Write NA there if one is missing, or else delete the line.")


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
