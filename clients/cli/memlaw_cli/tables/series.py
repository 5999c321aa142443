"""The columns of a table that are series, oldest value first."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from memlaw_cli.errors import UsageError
from memlaw_cli.files import decoded, read_bytes
from memlaw_cli.tables.binary import as_text, binary_columns
from memlaw_cli.tables.cells import DecimalMark, decimal_mark, parse_number
from memlaw_cli.tables.clock import Clock, names_a_time
from memlaw_cli.tables.rows import COMMA_HINT, Row
from memlaw_cli.tables.table import Table
from memlaw_cli.tables.totals import data_rows, refuse_unlabelled_total


@dataclass(frozen=True)
class Column:
    name: str
    values: list[float | None]


def read_series(path: Path, column: str | None = None, decimal: DecimalMark | None = None) -> Column:
    return _read(path, [] if column is None else [column], decimal, _only_choice)[0]


def read_panel(path: Path, columns: Sequence[str] = (), decimal: DecimalMark | None = None) -> list[Column]:
    """By default every column of numbers that does not tell the time."""
    return _read(path, columns, decimal, _every_choice)


def _read(
    path: Path, names: Sequence[str], decimal: DecimalMark | None, choose: Callable[[Table, list[int]], list[int]]
) -> list[Column]:
    data = read_bytes(path)
    try:
        if (columns := binary_columns(data)) is None:
            # Only names can hold other characters, and no result depends on them.
            text = decoded(data, "It", errors="replace")
        elif not names and (plain := _plain_column(columns)):
            return [plain]
        else:
            text, decimal = as_text(columns), "."
        table = Table.of(text, decimal)
        wanted = [_named(table, name) for name in names]
        clock = Clock.of(table, wanted)
        rows = data_rows(table, clock)
        table.check_widths(rows)
        step = -1 if clock.runs_backwards(rows) else 1
        chosen = wanted or choose(table, _choices(table, clock))
        if len(table.names) == 1:
            _refuse_gaps(rows)
        return [Column(table.names[each], _values(table, rows, each, decimal)[::step]) for each in chosen]
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _values(table: Table, rows: list[Row], column: int, decimal: DecimalMark | None) -> list[float | None]:
    values = _parse(rows, column, decimal or decimal_mark([row[column] for row in rows], table.delimiter))
    refuse_unlabelled_total(rows, values)
    return values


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


def _choices(table: Table, clock: Clock) -> list[int]:
    if not (choices := [index for index in table.numeric if index not in clock.indexes]):
        raise UsageError(f"Every column of numbers looks like an index ({', '.join(table.names)}). Pass --column.")
    return choices


def _every_choice(table: Table, choices: list[int]) -> list[int]:
    if doubtful := next((table.names[index] for index in choices if names_a_time(table.names[index])), None):
        raise UsageError(f"The column '{doubtful}' may tell the time. Name the series, each with --column.")
    return choices


def _only_choice(table: Table, choices: list[int]) -> list[int]:
    if len(choices) == 1:
        return choices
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
