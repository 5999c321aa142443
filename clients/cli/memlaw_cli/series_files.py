"""Series from a file, with the library's refusals in the command's words."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from memlaw.tables.cells import DecimalMark
from memlaw.tables.errors import TableError
from memlaw.tables.files import as_series, by_name, columns_in, on_calendar
from memlaw.tables.series import Choice, Column, Roles, every_choice, only_choice, wide_choice
from memlaw_cli.errors import UsageError
from memlaw_cli.files import Source, read_bytes
from memlaw_cli.options import FileOptions
from memlaw_client.contract.multivariate import LONGEST_NAME

_OPTIONS = {
    "column": "--column NAME",
    "decimal": "--decimal . or ,",
    "id": "--id NAME",
    "filters_in": "--filters-in rows or columns",
}


def read_columns(
    path: Path, names: Sequence[str], decimal: DecimalMark | None, choose: Choice, roles: Roles | None = None
) -> list[Column]:
    with refusing_table(path):
        return list(by_name(columns_in(read_bytes(path), names, decimal, choose, roles)).values())


@contextmanager
def refusing_table(path: Path) -> Iterator[None]:
    """Names the file, and the options that could settle what it leaves open."""
    try:
        yield
    except TableError as error:
        raise UsageError(f"{path}: {error}" + "".join(f" ({_OPTIONS[each]})" for each in error.options)) from None


def file_fields(path: Path, options: FileOptions, fields: Collection[str]) -> tuple[dict[str, Any], Source]:
    """What a file gives to a request with these fields. Its `series` is a dict if the file holds a panel."""
    names, roles = options.column or [], Roles(options.id, options.time, options.regressor or (), is_panel=True)
    if "times" not in fields and (options.id or options.regressor):
        raise UsageError("This command takes neither --id nor --regressor.")
    choose = wide_choice if "times" in fields else every_choice if "names" in fields else only_choice
    columns = read_columns(path, names, options.decimal, choose, replace(roles, is_panel="times" in fields))
    source = Source(str(path), [each.name for each in columns])
    if "times" in fields:
        panel = {each.name: as_series(each) for each in columns}
        return {"series": panel if len(panel) > 1 or options.id else panel[columns[0].name]}, source
    if "names" in fields:
        rows = np.column_stack([on_calendar(each) for each in columns])
        return {"series": rows, "names": [each[:LONGEST_NAME] for each in source.columns]}, source
    if len(columns) > 1:
        raise UsageError("This command reads one series. Give one --column.")
    return {"series": on_calendar(columns[0])}, source
