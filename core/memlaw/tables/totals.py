"""Totals, subtotals and notes, which are not data."""

import math
import re

from memlaw.tables.cells import is_missing, is_number_like, looks_numeric
from memlaw.tables.clock import Clock
from memlaw.tables.errors import TableError
from memlaw.tables.rows import Row, sample_of
from memlaw.tables.table import Table

_WORD = r"(sub-?|grand )?totals?|totale|sum|(zwischen|gesamt)?summe|(ins)?gesamt|somme|suma|mean|average|avg|mittelwert"
_TOTAL = re.compile(rf"({_WORD})\b\W*(\S+ ?){{0,2}}|(\S+ ){{1,2}}({_WORD})\W*", re.IGNORECASE)
_LETTERS = re.compile("[A-Za-z]{3}")


def data_rows(table: Table, clock: Clock) -> list[Row]:
    """The rows without the totals and notes at the end. One among the data stops the reading."""
    rows, sample = table.rows, sample_of(table.rows)
    # A column may say on every row that its values are totals.
    usual = {at for at in range(len(table.names)) if 2 * sum(_names_a_total(row[at]) for row in sample) > len(sample)}

    labelled = 0 not in table.numeric and sum(bool(row[0]) for row in sample) > 0.8 * len(sample)

    def has_place(row: Row) -> bool:
        return clock.fits(row) if clock.columns else bool(row[0]) or not labelled

    def is_total(row: Row) -> bool:
        if not _LETTERS.search(" ".join(row.cells)):
            return False
        return any(_names_a_total(cell) for column, cell in enumerate(row.cells) if column not in usual)

    def is_footer(row: Row) -> bool:
        if is_total(row):
            return True
        if clock.columns:
            # What starts with a digit is more likely a mistyped date.
            return not clock.fits(row) and not all(row[column][:1].isdigit() for column in clock.columns)
        return not has_place(row) or not (any(map(looks_numeric, row.cells)) or _may_be_data(row, table))

    end = len(rows)
    while end > 1 and is_footer(rows[end - 1]):
        end -= 1
    for row in rows[:end]:
        if is_total(row):
            raise TableError(f"Line {row.line} is a total or an average among the data. Remove it.")
        if not has_place(row):
            raise TableError(f"Line {row.line} has no date or index. Remove subtotals and repeated headers.")
    return rows[:end]


def refuse_unlabelled_total(rows: list[Row], values: list[float | None]) -> None:
    last, others = values[-1], [value for value in values[:-1] if value]
    if last and len(others) > 2 and abs(last) > max(map(abs, others)) and math.isclose(last, sum(others), rel_tol=1e-6):
        raise TableError(f"The value on line {rows[-1].line} is the sum of those above it. Remove this total.")


def _names_a_total(cell: str) -> bool:
    return bool(_LETTERS.search(cell) and _TOTAL.fullmatch(cell))


def _may_be_data(row: Row, table: Table) -> bool:
    cells = [row.cells[column] for column in table.numeric if column < len(row.cells)]
    return any(cell and (is_missing(cell) or is_number_like(cell)) for cell in cells)
