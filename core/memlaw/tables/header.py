"""Where the data of a table start, and what their columns are called."""

import re

from memlaw.tables.cells import is_missing, is_number_like, looks_numeric
from memlaw.tables.dates import is_date, month_number
from memlaw.tables.errors import TableError
from memlaw.tables.rows import Row, sample_of

_WORD = re.compile(r"[^\W\d]+")
_DIGITS = re.compile(r"\d+")
_ONE_WORD = re.compile(r"[\w.-]+")
_UNIT = re.compile(r"[(\[].*[)\]]|\W+|°[CF]|[kMGcm]?([mgl]|Wh?|Pa)[23²³]?(/\w+)?")
# A number with a mark or a few letters beside it, or with a letter for a digit. "10y yield" and "1000 t" are none.
_MISTYPED = re.compile(r"[-+−~≈<>≤≥= ]*(?!1,?000 )(\d[\d ]*\W*[a-zA-Z]?|[\dOolI ]*[.,]\d+\W*\w{0,3})\W*")
# As in "about 1.5" and "x1.5", but not in "PM2.5".
_HOLDS_A_DECIMAL = re.compile(r"\b[a-zA-Z]?\d+\.\d")


def find_header(rows: list[Row], numeric: list[int], width: int) -> tuple[Row | None, list[Row]]:
    """The header if there is one, and the rows from the first of the data on."""
    labels = _label_shapes(rows, [column for column in range(width) if column not in numeric])
    start = next((index for index, row in enumerate(rows) if _is_data(row, numeric, labels, width)), 0)
    if not start:
        _refuse_numeric_header(rows, numeric, labels, width)
        return None, rows
    header = max(rows[:start], key=lambda row: _likeness_to_header(row, width))
    while rows[start - 1].line > header.line and _lacks_only_a_value(rows[start - 1]):
        start -= 1
    if _has_labels(rows[start - 1], labels, width):
        refuse_lost_value(rows[:start], numeric)
    return _lone_name(rows[rows.index(header) : start]) if width == 1 else header, rows[start:]


def refuse_lost_value(above: list[Row], numeric: list[int]) -> None:
    """Stop if the last of the lines above the numbers may be the first of them, mistyped."""
    row = above[-1]
    is_below_a_name = len(above) > 1 and len(row.cells) == 1

    def is_value(cell: str) -> bool:
        return is_number_like(cell) or bool(
            _MISTYPED.fullmatch(cell) or (is_below_a_name and _HOLDS_A_DECIMAL.search(cell))
        )

    cells = [row[column][:40] for column in numeric]
    if all(map(is_value, cells)) and (odd := next((cell for cell in cells if not looks_numeric(cell)), None)):
        cause = f"Line {row.line}: '{odd}' can be a mistyped number or a name."
        raise TableError(f"{cause} Correct the number, or name the column with words.")


def column_names(header: Row, rows: list[Row], width: int, delimiter: str) -> list[str] | None:
    """A name for each column, or None if the header leaves open which name is whose."""
    names, sample = header.cells, sample_of(rows)
    unnamed = [
        column for column in range(len(names), width) if 2 * sum(bool(row[column]) for row in sample) > len(sample)
    ]
    if not unnamed and (delimiter != " " or len(names) <= width):
        return [header[column] for column in range(width)]
    return ["", *names] if len(names) == width - 1 and _has_row_names(rows, delimiter) else None


def _has_row_names(rows: list[Row], delimiter: str) -> bool:
    """R and pandas write a first column without a name. R quotes it, and both number the rows by default."""
    first = rows[:20]
    if all(row.text.startswith('"') and not row.text.endswith('"') for row in first):
        return True
    # A decimal comma in the last column would add a cell too.
    if delimiter == "," and all(row.cells[-1].isdecimal() for row in first):
        return False
    return any(all(row[0] == str(number) for number, row in enumerate(first, start)) for start in (0, 1))


def _lacks_only_a_value(row: Row) -> bool:
    return is_number_like(row[0]) or is_date(row[0]) or (len(row.cells) == 1 and is_missing(row[0]))


def _likeness_to_header(row: Row, width: int) -> tuple[bool, int]:
    words = sum(bool(cell) and not looks_numeric(cell) for cell in row.cells[:width])
    return len(row.cells) in (width - 1, width), words


def _lone_name(above: list[Row]) -> Row:
    """Over one column, titles and units are one cell too. The name is the first single word, or else the last line.

    What a blank line sets apart is a title.
    """
    start = max((at for at in range(1, len(above)) if above[at].line > above[at - 1].line + 1), default=0)
    names = [row for row in above[start:] if len(row.cells) == 1 and not _UNIT.fullmatch(row[0])] or above[:1]
    return next((row for row in names if _ONE_WORD.fullmatch(row[0])), names[-1])


def _shape(cell: str) -> str:
    """What dates and ids of one column have in common: 9 for digits or a month, and a for another word."""
    return "9" if is_date(cell) or month_number(cell) else _DIGITS.sub("9", _WORD.sub("a", cell))


def _label_shapes(rows: list[Row], columns: list[int]) -> dict[int, set[str]]:
    """The columns of dates or ids, with the shapes of their cells well below any header."""
    lower = sample_of(rows[len(rows) // 2 :])
    shapes = {column: [shape for row in lower if "9" in (shape := _shape(row[column]))] for column in columns}
    return {column: set(found) for column, found in shapes.items() if 2 * len(found) > len(lower)}


def _has_labels(row: Row, labels: dict[int, set[str]], width: int) -> bool:
    """Whether it starts as a row of data does, with a date or an id where those have one."""
    if width > 1 and not (row[0] and len(row.cells) > 1):
        return False
    return not labels or any(row[at][:1].isdigit() or _shape(row[at]) in shapes for at, shapes in labels.items())


def _is_data(row: Row, numeric: list[int], labels: dict[int, set[str]], width: int) -> bool:
    """A mistyped number counts as data, so that it is reported and not dropped as a title."""
    cells = [row[column] for column in numeric if not is_missing(row[column])]
    return _has_labels(row, labels, width) and bool(cells) and all(map(is_number_like, cells))


def _refuse_numeric_header(rows: list[Row], numeric: list[int], labels: dict[int, set[str]], width: int) -> None:
    """Stop if the first row stands out from the others as names would."""
    first, others = rows[0], rows[1:]
    advice = "Add a header of words, or name the columns with words."
    if (
        others
        and first.cells == list(map(str, range(width)))
        and all(row[width - 1] != first[width - 1] for row in others)
    ):
        raise TableError(f"Line {first.line} can be data or the column names that pandas gives. {advice}")
    if labels or len(numeric) > 1 or not others:
        return
    value, values = first[numeric[0]], [row[numeric[0]] for row in others if looks_numeric(row[numeric[0]])]
    odd_label = 0 not in numeric and all(row[0] != first[0] for row in others)
    odd_value = value.isdecimal() and not any(each.lstrip("-").isdecimal() for each in values)
    padded = re.compile(r"0\d+").fullmatch
    if odd_label or odd_value or (padded(value) and not any(map(padded, values))):
        raise TableError(f"The {value} on line {first.line} can be a value or the column's name. {advice}")
