"""The rows of cells in a text, without blank lines and comments."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import TypeVar

from memlaw.tables.cells import SPREADSHEET_ERROR, DecimalMark, looks_numeric
from memlaw.tables.errors import TableError

T = TypeVar("T")

COMMA_HINT = "If its commas are decimal marks, say so."

_SAMPLE = 200
# Room for the longest series, with a blank line after each row.
_MOST_LINES = 2_100_000
_MOST_CELLS = 30_000_000
_SPACED_WITH_COMMAS = re.compile(r"[\d./:-]+( +-?\d+,\d+)+")
_COMMA_NUMBER = re.compile(r"([-+−]?(?:\d{1,3}(?:[. \u00a0\u202f]\d{3})+|\d{1,30}))(?:,\d+)?([eE][-+]?\d+)?\s?[%€]?")
# Nobody writes a whole number as -0 or 05.
_ONLY_A_DECIMAL = re.compile(r"^[-−]0,|,0\d")


@dataclass(frozen=True, slots=True)
class Row:
    """`text` is the row as the file has it, from line number `line` on."""

    line: int
    cells: list[str]
    text: str = ""

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def sample_of(items: Sequence[T]) -> Sequence[T]:
    return items[:: 1 + len(items) // _SAMPLE]


def split_rows(text: str, decimal: DecimalMark | None) -> tuple[list[Row], str]:
    """The rows, and the delimiter between their cells."""
    if max(map(text.count, "\r\n")) > _MOST_LINES or max(map(text.count, ",;\t|")) > _MOST_CELLS:
        raise TableError(f"It has more than {_MOST_LINES:,} lines or {_MOST_CELLS:,} cells. Cut it down.")
    lines = ["" if _is_comment(line) else line.rstrip(" \n\x1a") for line in io.StringIO(text, newline=None)]
    filled = [line.lstrip(" ") for line in lines if line]
    delimiter = _delimiter(sample_of(filled), decimal)
    if delimiter == "," and _is_one_column(filled[:_SAMPLE], decimal):
        delimiter = "\t"
    return [row for row in _parse(lines, delimiter) if any(row.cells)], delimiter


def refuse_gaps(rows: list[Row], remedy: str) -> None:
    steps = [later.line - earlier.line for earlier, later in pairwise(rows)]
    if len(set(steps)) > 1:
        line = rows[steps.index(max(steps))].line + 1
        raise TableError(f"Line {line} has no value. {remedy}, or else delete the line.")


def _is_comment(line: str) -> bool:
    return (text := line.lstrip(" ")).startswith("#") and not SPREADSHEET_ERROR.match(text)


def _delimiter(lines: Sequence[str], decimal: DecimalMark | None) -> str:
    """Commas come last, since in a file that has another delimiter they are decimal marks."""
    commas = "" if decimal == "," and not any('"' in line for line in lines) else ","
    delimiter = next((mark for mark in f"\t;|{commas} " if 2 * sum(mark in line for line in lines) > len(lines)), "\t")
    if delimiter == "," and not decimal and 2 * sum(map(bool, map(_SPACED_WITH_COMMAS.fullmatch, lines))) > len(lines):
        raise TableError("Spaces or commas could part its columns. Name the decimal mark.", "decimal")
    return delimiter


def _is_one_column(lines: list[str], decimal: DecimalMark | None) -> bool:
    """Whether lines such as 12,5 are one number each, and not two whole ones. It stops if nothing shows which."""
    numbers = [match for match in map(_COMMA_NUMBER.fullmatch, lines) if match]
    example = next((match[0] for match in numbers if "," in match[0]), None)
    if decimal == "." or not example or 2 * len(numbers) <= len(lines):
        return False
    if decimal == ",":
        return True
    if _is_an_index([match[1] for match in numbers]):
        return False
    has_two_names = any("," in line for line in takewhile(lambda line: not _COMMA_NUMBER.fullmatch(line), lines))
    has_decimals = any(_ONLY_A_DECIMAL.search(match[0]) for match in numbers)
    if has_two_names != has_decimals:
        return has_decimals
    raise TableError(f"'{example}' can be one number or two columns. Name the decimal mark.", "decimal")


def _is_an_index(cells: list[str]) -> bool:
    """Whether most steps are the same one, as between years, or days written 20240131."""
    steps = Counter(later - earlier for earlier, later in pairwise(int(each) for each in cells if each.isdecimal()))
    return any(step and 2 * count >= len(cells) for step, count in steps.most_common(1))


def _parse(lines: list[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 0
    try:
        for cells in reader:
            if reader.line_num > start + 1 and any(_holds_a_row(cell, delimiter, len(cells)) for cell in cells):
                raise csv.Error("the cell takes in the rows below")
            yield Row(start + 1, [cell.strip() for cell in cells], lines[start])
            start = reader.line_num
    except csv.Error as error:
        cause = "has a quote that is not closed where its cell ends" if '"' in lines[start] else "is not a row"
        raise TableError(f"Line {start + 1} {cause} ({error}). Fix that line.") from None


def _holds_a_row(cell: str, delimiter: str, width: int) -> bool:
    """A note may span lines. But two stray quotes pair up too, around the data between them."""
    pieces = cell.partition("\n")[2].replace("\n", delimiter).split(delimiter)
    return len(pieces) >= width and any(map(looks_numeric, pieces))
