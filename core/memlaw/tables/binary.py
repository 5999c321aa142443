"""Parquet and .npy files. Their columns become text, so that one set of rules picks the series and its order."""

import csv
import io
import operator
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from memlaw.tables.errors import TableError

_NPY = b"\x93NUMPY"
_PARQUET = b"PAR1"
_ZIP = b"PK\x03\x04"

# pandas stores a period as a count. These are the first one's start from 1970, and the length, in a unit of numpy's.
_PERIODS: dict[str, tuple[int, int, Any]] = {
    **dict.fromkeys("YA", (0, 12, "M")),
    "Q": (0, 3, "M"),
    "M": (0, 1, "M"),
    "W": (-10, 7, "D"),
    "D": (0, 1, "D"),
    "h": (0, 60, "m"),
    "min": (0, 1, "m"),
    "s": (0, 1, "s"),
}
_PERIOD = re.compile(rf"period\[\d*({'|'.join(_PERIODS)})\b")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, EOFError, MemoryError, BadZipFile, zlib.error) as error:
        raise TableError(f"It cannot be read ({error}). Save it again, as an array of numbers or as CSV.") from None


def npy_array(data: bytes) -> NDArray[Any] | None:
    with _reading():
        return np.load(io.BytesIO(data), allow_pickle=False) if data.startswith(_NPY) else None


def npz_arrays(data: bytes, names: Sequence[str]) -> dict[str, NDArray[Any]] | None:
    """The real arrays of an archive that has no names but these, or None if the data is no archive."""
    if not data.startswith(_ZIP):
        return None
    with _reading():
        archive = np.load(io.BytesIO(data), allow_pickle=False)
        arrays = {name: archive[name] for name in archive} if set(archive) <= set(names) else {}
    if not arrays or any(np.asarray(each).dtype.kind not in "fiu" for each in arrays.values()):
        raise TableError(f"An archive must come from numpy.savez, and hold real arrays among {', '.join(names)}.")
    return arrays


def binary_columns(data: bytes) -> dict[str, list[Any]] | None:
    """The columns by name, or None if the data is in neither format. Unnamed ones go by their number."""
    array = npy_array(data)
    with _reading():
        if array is not None:
            return _npy(array)
        return _parquet(data) if data.startswith(_PARQUET) and b"\0" in data else None


def _npy(array: NDArray[Any]) -> dict[str, list[Any]]:
    array = array.reshape(-1) if array.size in array.shape else array
    if array.dtype.names and array.ndim == 1:
        columns = {name: array[name] for name in array.dtype.names}
    elif array.ndim == 1 or (array.ndim == 2 and len(array) > array.shape[1]):
        columns = {f"column {number}": each for number, each in enumerate(np.atleast_2d(array.T), start=1)}
    else:
        raise TableError(f"Its array has the shape {array.shape}. Give one series, or one in each column.")
    return {name: (each.astype(str) if each.dtype.kind == "M" else each).tolist() for name, each in columns.items()}


def _parquet(data: bytes) -> dict[str, list[Any]]:
    try:
        import pyarrow
        from pyarrow import parquet
    except ModuleNotFoundError:
        raise TableError("Parquet needs the extra 'parquet'. Run `pip install pyarrow`, or save it as CSV.") from None

    table = parquet.ParquetFile(pyarrow.BufferReader(data)).read(use_threads=False)
    columns = (each.cast("string") if pyarrow.types.is_temporal(each.type) else each for each in table.columns)
    found = {name: each.to_pylist() for name, each in zip(table.column_names, columns, strict=True)}
    notes = table.schema.pandas_metadata or {}
    for column in notes.get("columns", []):
        if (period := _PERIOD.match(str(column.get("numpy_type")))) and (name := column.get("field_name")) in found:
            start, size, unit = _PERIODS[period[1]]
            found[name] = [
                None if each is None else str(np.datetime64(start + size * each, unit)) for each in found[name]
            ]
    return _with_index(found, notes.get("index_columns", []), table.num_rows)


def _with_index(columns: dict[str, list[Any]], levels: list[Any], count: int) -> dict[str, list[Any]]:
    """pandas stores its index last, or as a mere range. An unnamed one of numbers only says which way the rows run."""
    index = {}
    for level in levels:
        if isinstance(level, dict):
            name, values = level["name"], list(range(level["start"], level["stop"], level["step"])[: count + 1])
        else:
            name, values = None if level.startswith("__index_level_") else level, columns.pop(level, [])
        if len(values) != count:
            continue
        if name is not None or len(levels) > 1 or not all(type(each) in (int, float) for each in values):
            index[str(name) if name is not None else "ds" if level is levels[-1] else "unique_id"] = values
        elif all(map(operator.gt, values, values[1:])):
            columns = {name: each[::-1] for name, each in columns.items()}
    if len(index) == 2 and "unique_id" not in index | columns:
        index = dict(zip(("unique_id", "ds"), index.values(), strict=True))
    return index | columns


def as_text(columns: dict[str, list[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    # A name that is a number would pass for data.
    writer.writerow(name if any(map(str.isalpha, name)) else f"column {name}" for name in columns)
    writer.writerows(["NA" if cell is None else cell for cell in row] for row in zip(*columns.values(), strict=True))
    return text.getvalue()
