"""The columns of a table that are series, oldest value first."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memlaw.tables.cells import DecimalMark, bare_numbers, decimal_mark, is_missing, parse_number
from memlaw.tables.clock import Clock, names_a_time
from memlaw.tables.errors import TableError
from memlaw.tables.rows import COMMA_HINT, Row, refuse_gaps
from memlaw.tables.table import Table
from memlaw.tables.totals import data_rows, refuse_unlabelled_total

_FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


@dataclass(frozen=True)
class Column:
    """A series of a panel that cannot be read has an `error`, and the others stand."""

    name: str
    values: list[float | None]
    times: list[Any] | None = None
    regressors: dict[str, list[float | None]] | None = None
    error: str | None = None


@dataclass(frozen=True)
class Roles:
    """The columns that are no series. With `is_panel`, one named unique_id tells the series of a long table apart."""

    id: str | None = None
    time: str | None = None
    regressors: Sequence[str] = ()
    is_panel: bool = False


# Picks from the columns that could be series.
Choice = Callable[[Table, list[int]], list[int]]


def read_columns(
    text: str, names: Sequence[str], decimal: DecimalMark | None, choose: Choice, roles: Roles | None = None
) -> list[Column]:
    table, roles = Table.of(text, decimal), roles or Roles()
    id = roles.id or ("unique_id" if roles.is_panel and "unique_id" in table.names else None)
    names = names or ["y"] * ("y" in table.names and bool({"ds", "unique_id"} & set(table.names)))
    wanted, regressors = ([_named(table, name) for name in each] for each in (names, roles.regressors))
    groups: dict[str, list[Row]] = defaultdict(list)
    keys = [_named(table, id)] if id else []
    for row in table.rows if keys else ():
        groups[row[keys[0]]].append(row)
    sample = replace(table, rows=max(groups.values(), key=len)) if groups else table
    time = roles.time or ("ds" if "ds" in table.names else None)
    clock = Clock.in_column(sample, _named(table, time)) if time else Clock.of(sample, {*wanted, *regressors, *keys})
    rows = data_rows(sample, clock)
    table.check_widths(rows)
    taken = {*clock.indexes, *regressors, *keys}
    if not groups:
        rows, times = clock.ordered(rows)
    chosen = wanted or (only_choice if groups else choose)(table, _choices(table, taken))
    if len(table.names) == 1:
        refuse_gaps(rows, "Write NA there if one is missing")
    marks = {
        each: decimal or decimal_mark([row[each] for row in (table.rows if groups else rows)], table.delimiter)
        for each in (*chosen, *regressors)
    }

    def column(name: str, index: int, rows: list[Row], times: list[Any] | None) -> Column:
        explaining = {table.names[each]: _flags(rows, each) or _values(rows, each, marks[each]) for each in regressors}
        try:
            return Column(name, _values(rows, index, marks[index]), times, explaining or None)
        except TableError as error:
            if not (roles.is_panel and len(chosen) > 1):
                raise
            return Column(name, [], error=str(error))

    def group(name: str, rows: list[Row]) -> Column:
        try:
            table.check_widths(rows := data_rows(replace(table, rows=rows), clock))
            return column(name, chosen[0], *clock.ordered(rows))
        except TableError as error:
            return Column(name, [], error=str(error))

    if groups and len(chosen) > 1:
        raise TableError("A long table has one column of values. Choose one.", "column")
    return [group(*each) for each in groups.items()] or [
        column(table.names[each], each, rows, times) for each in chosen
    ]


def _flags(rows: list[Row], column: int) -> list[float | None] | None:
    cells = [row[column].lower() for row in rows]
    return list(map(_FLAGS.get, cells)) if all(cell in _FLAGS or is_missing(cell) for cell in cells) else None


def _values(rows: list[Row], column: int, mark: DecimalMark) -> list[float | None]:
    values: list[float | None] = [*(bare_numbers([row[column] for row in rows], mark) or _parse(rows, column, mark))]
    # A total is the file's last line, whichever way the rows run.
    step = 1 if rows[0].line <= rows[-1].line else -1
    refuse_unlabelled_total(rows[::step], values[::step])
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


def _choices(table: Table, taken: set[int]) -> list[int]:
    if not (choices := [index for index in table.numeric if index not in taken]):
        raise TableError(
            f"The only columns of numbers look like an index. Choose one of {', '.join(table.names)}.", "column"
        )
    return choices


def every_choice(table: Table, choices: list[int]) -> list[int]:
    if doubtful := next((table.names[index] for index in choices if names_a_time(table.names[index])), None):
        raise TableError(f"The column '{doubtful}' may tell the time. Choose each series.", "column")
    return choices


def wide_choice(table: Table, choices: list[int]) -> list[int]:
    """All of them, if a header names them and another column tells the time."""
    is_wide = len(table.names) > len(choices) and not any(table.names[each].isdecimal() for each in choices)
    return every_choice(table, choices) if is_wide and len(choices) > 1 else only_choice(table, choices)


def only_choice(table: Table, choices: list[int]) -> list[int]:
    if len(choices) == 1:
        return choices
    names = ", ".join(table.names[index] for index in choices)
    cause = f"Several columns hold numbers ({names}).{table.caveat} Choose one."
    if table.delimiter == "," and len(table.names) == 2:
        raise TableError(f"{cause} {COMMA_HINT}", "column", "decimal")
    raise TableError(cause, "column")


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
