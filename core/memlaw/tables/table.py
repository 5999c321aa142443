"""The columns of a text file, and its rows below the header."""

import statistics
from dataclasses import dataclass

from memlaw.tables.alignment import with_blank_cells
from memlaw.tables.cells import DecimalMark, is_missing, looks_numeric
from memlaw.tables.errors import TableError
from memlaw.tables.header import column_names, find_header
from memlaw.tables.rows import COMMA_HINT, Row, sample_of, split_rows

_MOST_COLUMNS = 10_000


@dataclass(frozen=True)
class Table:
    """`numeric` lists the columns that hold numbers. `caveat` says why a header gave no names, if it did not."""

    names: list[str]
    numeric: list[int]
    rows: list[Row]
    delimiter: str
    caveat: str

    @classmethod
    def of(cls, text: str, decimal: DecimalMark | None) -> "Table":
        if "\0" in text:
            raise TableError("It is not UTF-8 text. Save it as plain text in UTF-8, or as 'CSV UTF-8'.")
        rows, delimiter = split_rows(text.removeprefix("\ufeff"), decimal)
        if any(len(row.cells) > _MOST_COLUMNS for row in rows):
            raise TableError(f"It has more than {_MOST_COLUMNS:,} columns. Put each series in a column, not in a row.")
        if delimiter == " ":
            rows = with_blank_cells(rows)
        sample = sample_of(rows)
        width = max(statistics.multimode(len(row.cells) for row in sample), default=0)
        numeric = [column for column in range(width) if _holds_numbers([row[column] for row in sample])]
        if not numeric:
            raise TableError("No column of numbers was found.")

        header, rows = find_header(rows, numeric, width)
        names = column_names(header, rows, width, delimiter) if header else None
        caveat = ""
        if header and not names:
            caveat = f" Line {header.line} has {len(header.cells)} names for {width} columns, so they go by number."
        numbered = [name or str(number) for number, name in enumerate(names or [""] * width, start=1)]
        return cls(numbered, numeric, rows, delimiter, caveat)

    def check_widths(self, rows: list[Row]) -> None:
        """Stop at a row whose cells may have slipped into other columns."""
        width = len(self.names)
        for row in (row for row in rows if len(row.cells) != width):
            cause = f"Line {row.line} has {len(row.cells)} cells, and the others have {width}."
            if self.delimiter == " ":
                raise TableError(f"{cause} Write NA for a missing value, and quote text that has spaces.")
            if any(map(looks_numeric, row.cells[width:])):
                raise TableError(f"{cause} {COMMA_HINT}", "decimal")
            if self.delimiter == "\t" and any(looks_numeric(row[at]) for at in range(width) if at not in self.numeric):
                raise TableError(f"{cause} Put one tab between columns.")


def _holds_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(looks_numeric, present)) > max(len(present), 1)
