"""The rows of data in a text file, apart from its titles and header."""

import csv
import io
import re
import statistics
from dataclasses import dataclass

from memlaw_cli.errors import UsageError
from memlaw_cli.tables.cells import DecimalMark, is_missing, looks_numeric

_SAMPLE = 200
_NUMBER_LIKE = re.compile(r"[-+.]*\d\S*")

COMMA_HINT = "If the file is one column with decimal commas, pass --decimal ,"


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    """`numeric` lists the columns that hold numbers. Blank lines are left out of `rows`."""

    names: list[str]
    has_header: bool
    numeric: list[int]
    rows: list[Row]
    delimiter: str

    @classmethod
    def of(cls, text: str, decimal: DecimalMark | None) -> "Table":
        lines = [line.strip(" \n\x1a") for line in io.StringIO(text, newline=None)]
        delimiter = _delimiter([line for line in lines if line], decimal)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise UsageError(f"Line {reader.line_num} is not a row of a table: {error}.") from None
        rows = [row for row in rows if any(row.cells) and not (row[0].startswith("#") and not is_missing(row[0]))]
        sample = rows[:: 1 + len(rows) // _SAMPLE]
        width = statistics.mode(len(row.cells) for row in sample) if rows else 0
        numeric = [column for column in range(width) if _holds_numbers([row[column] for row in sample])]
        if not numeric:
            raise UsageError("No column of numbers was found.")

        start = next((index for index, row in enumerate(rows) if _is_data(row, numeric, width)), 0)
        header = max(rows[:start], key=lambda row: sum(map(bool, row.cells)), default=Row(0, []))
        while start > 1 and rows[start - 1].line > header.line and _NUMBER_LIKE.match(rows[start - 1][0]):
            start -= 1
        for row in rows[start:]:
            if any(map(looks_numeric, row.cells[width:])):
                raise UsageError(
                    f"Line {row.line} has {len(row.cells)} cells, and the others have {width}. {COMMA_HINT}"
                )
        names = [header[column] or str(column + 1) for column in range(width)]
        return cls(names, start > 0, numeric, rows[start:], delimiter)


def _delimiter(lines: list[str], decimal: DecimalMark | None) -> str:
    """Commas come last, since in a file that has another delimiter they are decimal marks."""
    sample = lines[:: 1 + len(lines) // _SAMPLE]
    commas = "" if decimal == "," and not any('"' in line for line in sample) else ","
    return next((mark for mark in f"\t;|{commas} " if 2 * sum(mark in line for line in sample) > len(sample)), "\t")


def _holds_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(looks_numeric, present)) > max(len(present), 1)


def _is_data(row: Row, numeric: list[int], width: int) -> bool:
    """A mistyped number counts as data, so that it is reported and not dropped as a title."""
    if width > 1 and not (row[0] and len(row.cells) > 1):
        return False
    cells = [row[column] for column in numeric if not is_missing(row[column])]
    return bool(cells) and all(looks_numeric(cell) or _NUMBER_LIKE.fullmatch(cell) for cell in cells)
