"""Filters from a file: text, Parquet or .npy."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Literal

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.tables.binary import as_text, binary_columns, npy_array
from memlaw.tables.cells import (
    SPREADSHEET_ERROR,
    DecimalMark,
    bare_numbers,
    decimal_mark,
    is_missing,
    looks_numeric,
    parse_number,
)
from memlaw.tables.errors import TableError
from memlaw.tables.files import File
from memlaw.tables.header import refuse_lost_value
from memlaw.tables.rows import COMMA_HINT, Row, refuse_gaps, split_rows

FiltersIn = Literal["rows", "columns"]

_LAG_NAMES = ("lag", "lags", "index", "step", "time", "t", "n")


def read_filters(file: File, filters_in: FiltersIn | None = None, *, decimal: DecimalMark | None = None) -> Floats:
    """A filter or a bank of them from a file, as the command reads it.

    Parameters
    ----------
    file : str or path
        A ``.npy`` file, a text table such as a CSV, or a Parquet file. Nothing is ever unpickled.
    filters_in : {"rows", "columns"}, optional
        The default is the rows of an array and the columns of a table, unless that gives more filters than taps.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.

    Returns
    -------
    ndarray
        A row of taps for each filter, in the file's order. A column that counts the lags is left out.

    Raises
    ------
    TableError
        If the file cannot be read without a guess.

    Examples
    --------
    >>> import pathlib, memlaw
    >>> _ = pathlib.Path("bank.csv").write_text("lag,slow,fast\\n0,1,1\\n1,0.9,0.2\\n2,0.8,0\\n")
    >>> memlaw.read_filters("bank.csv").tolist()
    [[1.0, 0.9, 0.8], [1.0, 0.2, 0.0]]
    """
    return filters_of(Path(file).read_bytes(), filters_in, decimal)


def filters_of(data: bytes, filters_in: FiltersIn | None, decimal: DecimalMark | None) -> Floats:
    if (array := npy_array(data)) is not None:
        if array.dtype.kind not in "fiu":
            raise TableError(f"Its array holds {array.dtype} values. Save real numbers.")
        return by_rows(array.astype(float), filters_in, "rows")
    if (columns := binary_columns(data)) is not None:
        return _of_text(as_text(columns), filters_in, ".")
    if b"\0" in data:
        raise TableError(
            "It is neither UTF-8 text, Parquet nor .npy. Save the taps with numpy.save, or as 'CSV UTF-8'."
        )
    return _of_text(data.decode("utf-8-sig", errors="replace"), filters_in, decimal)


def by_rows(array: Floats, filters_in: FiltersIn | None, usual: FiltersIn) -> Floats:
    """A row for each filter. Axes of length 1, as a convolution's weights have, are dropped."""
    if array.ndim != 2 or not filters_in:
        array = array.squeeze()
    if array.ndim > 2 or not array.size:
        raise TableError(f"It has the shape {array.shape}. Give the taps of one filter, or a table of several.")
    if array.ndim < 2:
        return array.reshape(1, -1)
    array = array if (filters_in or usual) == "rows" else array.T
    if not filters_in and len(array) > array.shape[1]:
        cause = f"Its {usual} would be {len(array):,} filters of only {array.shape[1]:,} taps."
        raise TableError(f"{cause} Say whether the filters are in its rows or its columns.", "filters_in")
    return array


def _of_text(text: str, filters_in: FiltersIn | None, decimal: DecimalMark | None) -> Floats:
    """The rules for series do not suit: taps may count up or down like dates, and the last may equal a total."""
    rows, delimiter = split_rows(text, decimal)
    header, body = _headed(rows)
    if delimiter == "," and not decimal and len(header) < 2 and _may_be_split(body):
        raise TableError(f"It has two columns of whole numbers. {COMMA_HINT}", "decimal")
    if len(body[0].cells) == 1:
        # In one column, a mistyped or empty first tap would pass for a part of the heading.
        above = rows[: len(rows) - len(body)]
        if len(header) == 1:
            refuse_lost_value(above, [0])
        refuse_gaps(above[-1:] + body, "Write 0 there if that is the tap")
    place = "Line"
    if filters_in == "rows" or len(body) == 1:
        across = [header] * _counts(header) + [row.cells for row in body]
        turned = [Row(at, list(cells)) for at, cells in enumerate(zip_longest(*across, fillvalue=""), start=1)]
        while not any(turned[-1].cells):
            turned.pop()
        (header, body), place = _headed(turned), "Column"
    columns = list(zip_longest(*(row.cells for row in body), fillvalue=""))
    named = [(name.casefold(), cells) for name, cells in zip([*header, *[""] * len(columns)], columns, strict=False)]
    numeric = [(name, cells) for name, cells in named if any(map(_stands_for_a_tap, cells))]
    taps = [(name, _numbers(cells, body, place, delimiter, decimal)) for name, cells in numeric]
    if len(taps) > 1 and len(body) > 2:
        taps = [each for at, each in enumerate(taps) if not _are_lags(*each, is_first=at == 0)]
    return by_rows(np.array([values for _, values in taps]).T, filters_in and "columns", "columns")


def _headed(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The names above the first row of numbers, and the rows from there on."""
    first = next((at for at, row in enumerate(rows) if any(map(_stands_for_a_tap, row.cells))), None)
    if first is None:
        raise TableError("No numbers were found.")
    cells, later = rows[first].cells, rows[first + 1 :]
    # pandas names columns 0, 1, 2, …, and writes every value with a point or an exponent.
    if _counts(cells) and later:
        is_apart = not any(cell.lstrip("-").isdecimal() for row in later for cell in row.cells)
        if cells[0] != "0" or (is_apart and len(cells) > 2):
            return cells, later
        if is_apart and not first:
            cause = f"It starts with '{' '.join(cells)}', which can be taps or the names that pandas gives."
            raise TableError(f"{cause} Put a line of names above it if it holds taps, or else delete it.")
    return rows[first - 1].cells if first else [], rows[first:]


def _stands_for_a_tap(cell: str) -> bool:
    """A first tap that went wrong must not pass for a name, which would move every other by a lag."""
    with suppress(ValueError):
        float(cell)
        return True
    return looks_numeric(cell) or (bool(cell) and is_missing(cell)) or bool(SPREADSHEET_ERROR.match(cell))


def _counts(cells: list[str]) -> bool:
    named = cells[1:] if cells and cells[0].casefold() in ("", *_LAG_NAMES) else cells
    return bool(named) and all(cell == str(number) for number, cell in enumerate(named))


def _may_be_split(rows: list[Row]) -> bool:
    """0,25 is one number or two."""
    return max(len(row.cells) for row in rows) == 2 and not any("." in row.text for row in rows)


def _numbers(cells: Sequence[str], rows: list[Row], place: str, delimiter: str, decimal: DecimalMark | None) -> Floats:
    mark = decimal or decimal_mark(cells, delimiter)

    def number(cell: str, row: Row) -> float:
        with suppress(ValueError):
            if (value := parse_number(cell, mark)) is not None:
                return value
        raise TableError(f"{place} {row.line}: '{cell[:40]}' is no tap. Give numbers, with 0 after a filter's end.")

    return np.array(bare_numbers(cells, mark) or list(map(number, cells, rows)))


def _are_lags(name: str, values: Floats, *, is_first: bool) -> bool:
    steps = np.diff(values)
    if name not in _LAG_NAMES:
        return is_first and values[0] in (0, 1) and bool((steps == 1).all())
    if not (steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.1, atol=0) and 0 <= values[0] < 1.1 * steps[0]):
        raise TableError(f"The column '{name}' skips lags or is out of order. Give every lag, from 0 or 1 on.")
    return True
