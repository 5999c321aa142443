"""Series from a file: text, Parquet or .npy."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memlaw_cli.binary_tables import as_text, binary_columns
from memlaw_cli.errors import UsageError
from memlaw_cli.files import decoded, read_bytes
from memlaw_service.tables.cells import DecimalMark
from memlaw_service.tables.errors import TableError
from memlaw_service.tables.series import Choice, Column, every_choice, only_choice, read_columns

_OPTIONS = {"column": "--column NAME", "decimal": "--decimal . or ,"}


def read_series(path: Path, column: str | None = None, decimal: DecimalMark | None = None) -> Column:
    return _read(path, [] if column is None else [column], decimal, only_choice)[0]


def read_panel(path: Path, columns: Sequence[str] = (), decimal: DecimalMark | None = None) -> list[Column]:
    """By default every column of numbers that does not tell the time."""
    return _read(path, columns, decimal, every_choice)


def _read(path: Path, names: Sequence[str], decimal: DecimalMark | None, choose: Choice) -> list[Column]:
    data = read_bytes(path)
    try:
        if (columns := binary_columns(data)) is None:
            # Only names can hold other characters, and no result depends on them.
            return read_columns(decoded(data, "It", errors="replace"), names, decimal, choose)
        if not names and (plain := _plain_column(columns)):
            return [plain]
        return read_columns(as_text(columns), names, ".", choose)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except TableError as error:
        raise UsageError(f"{path}: {error}" + "".join(f" ({_OPTIONS[each]})" for each in error.options)) from None


def _plain_column(columns: dict[str, list[Any]]) -> Column | None:
    """A lone column of numbers leaves nothing to decide."""
    if len(columns) != 1:
        return None
    ((name, cells),) = columns.items()
    if not all(cell is None or type(cell) in (int, float) for cell in cells):
        return None
    return Column(name, [None if cell is None or math.isnan(cell) else float(cell) for cell in cells])
