"""Series from a file: text, Parquet or .npy."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.tables.binary import as_text, binary_columns
from memlaw.tables.cells import DecimalMark
from memlaw.tables.errors import TableError
from memlaw.tables.series import Choice, Column, every_choice, only_choice, read_columns

File = str | os.PathLike[str]


def read_series(file: File, column: str | int | None = None, *, decimal: DecimalMark | None = None) -> Floats:
    """The one series in a table, as the command reads it.

    Parameters
    ----------
    file : str or path
        A text table such as a CSV, a Parquet file or a ``.npy`` file.
    column : str or int, optional
        Its name, or its number from 1. By default it is the one column of numbers that is not an index or a time.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.

    Returns
    -------
    ndarray
        Oldest value first, whichever way the file runs, with NaN for a missing one.

    Raises
    ------
    TableError
        If the table cannot be read without a guess.

    Examples
    --------
    >>> import pathlib, memlaw
    >>> _ = pathlib.Path("flow.csv").write_text("year;flow\\n2003;4,5\\n2002;NA\\n2001;3,25\\n")
    >>> memlaw.read_series("flow.csv").tolist()
    [3.25, nan, 4.5]
    """
    (found,) = columns_in(Path(file).read_bytes(), [] if column is None else [str(column)], decimal, only_choice)
    return np.array(found.values, dtype=float)


def read_table(
    file: File, columns: Sequence[str | int] = (), *, decimal: DecimalMark | None = None
) -> dict[str, Floats]:
    """Several series from a table, by the rules of `read_series`.

    Parameters
    ----------
    file : str or path
        A text table such as a CSV, a Parquet file or a ``.npy`` file.
    columns : sequence of str or int
        Their names, or their numbers from 1. By default, every column of numbers that does not tell the time.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.

    Returns
    -------
    dict of str to ndarray
        Each series by its name.

    Examples
    --------
    >>> import pathlib, memlaw
    >>> _ = pathlib.Path("rivers.csv").write_text("year,nile,rhine\\n2001,3,9\\n2002,5,6\\n2003,4,8\\n")
    >>> memlaw.read_table("rivers.csv")
    {'nile': array([3., 5., 4.]), 'rhine': array([9., 6., 8.])}
    """
    found = columns_in(Path(file).read_bytes(), list(map(str, columns)), decimal, every_choice)
    if len(table := {each.name: np.array(each.values, dtype=float) for each in found}) < len(found):
        raise TableError("Two of its columns have the same name. Rename one, or read each by its number.", "column")
    return table


def columns_in(data: bytes, names: Sequence[str], decimal: DecimalMark | None, choose: Choice) -> list[Column]:
    if (columns := binary_columns(data)) is None:
        # Only names can hold other characters, and no result depends on them.
        return read_columns(data.decode(errors="replace"), names, decimal, choose)
    if not names and (plain := _plain_column(columns)):
        return [plain]
    return read_columns(as_text(columns), names, ".", choose)


def _plain_column(columns: dict[str, list[Any]]) -> Column | None:
    """A lone column of numbers leaves nothing to decide."""
    if len(columns) != 1:
        return None
    ((name, cells),) = columns.items()
    if not all(cell is None or type(cell) in (int, float) for cell in cells):
        return None
    return Column(name, [None if cell is None or math.isnan(cell) else float(cell) for cell in cells])
