"""The columns of a table that are series, oldest value first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from memlaw.tables.cells import DecimalMark, bare_numbers, decimal_mark, parse_number
from memlaw.tables.clock import Clock, names_a_time
from memlaw.tables.errors import TableError
from memlaw.tables.rows import COMMA_HINT, Row
from memlaw.tables.table import Table
from memlaw.tables.totals import data_rows, refuse_unlabelled_total


@dataclass(frozen=True)
class Column:
    name: str
    values: list[float | None]


# Picks from the columns that could be series.
Choice = Callable[[Table, list[int]], list[int]]


def read_columns(text: str, names: Sequence[str], decimal: DecimalMark | None, choose: Choice) -> list[Column]:
    if "\0" in text:
        raise TableError("It is not UTF-8 text. Save it as plain text in UTF-8, or as 'CSV UTF-8'.")
    table = Table.of(text.removeprefix("\ufeff"), decimal)
    wanted = [_named(table, name) for name in names]
    clock = Clock.of(table, wanted)
    rows = data_rows(table, clock)
    table.check_widths(rows)
    step = -1 if clock.runs_backwards(rows) else 1
    chosen = wanted or choose(table, _choices(table, clock))
    if len(table.names) == 1:
        _refuse_gaps(rows)
    return [Column(table.names[each], _values(table, rows, each, decimal)[::step]) for each in chosen]


def _values(table: Table, rows: list[Row], column: int, decimal: DecimalMark | None) -> list[float | None]:
    cells = [row[column] for row in rows]
    mark = decimal or decimal_mark(cells, table.delimiter)
    values: list[float | None] = [*(bare_numbers(cells, mark) or _parse(rows, column, mark))]
    refuse_unlabelled_total(rows, values)
    return values


def _named(table: Table, wanted: str) -> int:
    """By name, or else by number. #2 is the second column, even where another is named 2."""
    number = wanted.removeprefix("#")
    named = [index for index, name in enumerate(table.names) if name.casefold() == wanted.casefold()]
    if len(named) == 1:
        return named[0]
    if number.isdecimal() and 1 <= int(number) <= len(table.names):
        return int(number) - 1
    cause = f"'{wanted}' names {len(named)} of the columns ({', '.join(table.names)}).{table.caveat}"
    raise TableError(f"{cause} Give a name, or a number from 1.", "column")


def _choices(table: Table, clock: Clock) -> list[int]:
    if not (choices := [index for index in table.numeric if index not in clock.indexes]):
        raise TableError(
            f"Every column of numbers looks like an index ({', '.join(table.names)}). Choose one.", "column"
        )
    return choices


def every_choice(table: Table, choices: list[int]) -> list[int]:
    if doubtful := next((table.names[index] for index in choices if names_a_time(table.names[index])), None):
        raise TableError(f"The column '{doubtful}' may tell the time. Choose each series.", "column")
    return choices


def only_choice(table: Table, choices: list[int]) -> list[int]:
    if len(choices) == 1:
        return choices
    names = ", ".join(table.names[index] for index in choices)
    cause = f"Several columns hold numbers ({names}).{table.caveat} Choose one."
    if table.delimiter == "," and len(table.names) == 2:
        raise TableError(f"{cause} {COMMA_HINT}", "column", "decimal")
    raise TableError(cause, "column")


def _refuse_gaps(rows: list[Row]) -> None:
    steps = [later.line - earlier.line for earlier, later in pairwise(rows)]
    if len(set(steps)) > 1:
        line = rows[steps.index(max(steps))].line + 1
        raise TableError(f"Line {line} has no value. Write NA there if one is missing, or else delete the line.")


def _parse(rows: list[Row], column: int, mark: DecimalMark) -> list[float | None]:
    values = []
    for row in rows:
        try:
            values.append(parse_number(row[column], mark))
        except ValueError:
            raise TableError(
                f"Line {row.line}: '{row[column][:40]}' is not a number. Write NA if it is missing."
            ) from None
    return values
