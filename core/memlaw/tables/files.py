"""Series from a file: text, Parquet or .npy."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memlaw.numerics.arrays import Floats
from memlaw.tables.binary import as_text, binary_columns
from memlaw.tables.calendar import placed
from memlaw.tables.cells import DecimalMark
from memlaw.tables.errors import TableError
from memlaw.tables.series import Choice, Column, Roles, every_choice, only_choice, read_columns
from memlaw_frames import TimeSeries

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
        Oldest value first, whichever way the file runs, with NaN for a missing one and for an absent row.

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
    return on_calendar(found)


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
    return {name: on_calendar(each) for name, each in by_name(found).items()}


def read_panel(
    file: File,
    columns: Sequence[str | int] = (),
    *,
    id: str | None = None,
    time: str | None = None,
    regressors: Sequence[str] = (),
    decimal: DecimalMark | None = None,
) -> dict[str, TimeSeries]:
    """The series of a long or a wide table, with their times and regressors, by the rules of `read_series`.

    Parameters
    ----------
    file : str or path
        A text table such as a CSV, a Parquet file or a ``.npy`` file.
    columns : sequence of str or int
        Those that hold values. By default, every column of numbers that has no other role.
    id : str, optional
        The column that says which series a row belongs to. The default is ``unique_id``, if there is one.
    time : str, optional
        The column of times, where it is not the one that memlaw would take.
    regressors : sequence of str
        Columns that explain the values.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.

    Returns
    -------
    dict of str to TimeSeries
        Give all of it or one entry wherever a series goes. One that cannot be read fails there, with its cause.

    Examples
    --------
    >>> import pathlib, memlaw
    >>> _ = pathlib.Path("shops.csv").write_text("unique_id,ds,y\\na,2,5\\na,1,3\\na,3,4\\nb,1,9\\nb,2,6\\n")
    >>> shop = memlaw.read_panel("shops.csv")["a"]
    >>> shop.values, shop.times
    ([3.0, 5.0, 4.0], [1.0, 2.0, 3.0])
    """
    roles = Roles(id, time, regressors, is_panel=True)
    found = columns_in(Path(file).read_bytes(), list(map(str, columns)), decimal, every_choice, roles)
    return {name: as_series(each) for name, each in by_name(found).items()}


def as_series(column: Column) -> TimeSeries:
    return TimeSeries(column.values, column.times, column.regressors, fault=column.error)


def by_name(columns: list[Column]) -> dict[str, Column]:
    if len(table := {each.name: each for each in columns}) < len(columns):
        raise TableError("Two of its columns have the same name. Rename one, or read each by its number.", "column")
    return table


def on_calendar(column: Column) -> Floats:
    if column.times is None:
        return np.array(column.values, dtype=float)
    positions = placed(column.times)[1]
    values = np.full(positions.max() + 1, np.nan)
    values[positions] = np.array(column.values, dtype=float)
    return values


def columns_in(
    data: bytes, names: Sequence[str], decimal: DecimalMark | None, choose: Choice, roles: Roles | None = None
) -> list[Column]:
    if (columns := binary_columns(data)) is None:
        # Only names can hold other characters, and no result depends on them.
        return read_columns(data.decode(errors="replace"), names, decimal, choose, roles)
    if not names and roles in (None, Roles(is_panel=True)) and (plain := _plain_column(columns)):
        return [plain]
    return read_columns(as_text(columns), names, ".", choose, roles)


def _plain_column(columns: dict[str, list[Any]]) -> Column | None:
    """A lone column of numbers leaves nothing to decide."""
    if len(columns) != 1:
        return None
    ((name, cells),) = columns.items()
    if not all(cell is None or type(cell) in (int, float) for cell in cells):
        return None
    return Column(name, [None if cell is None or math.isnan(cell) else float(cell) for cell in cells])
