"""Series from a file, with the library's refusals in the command's words."""

from collections.abc import Sequence
from pathlib import Path

from memlaw.tables.cells import DecimalMark
from memlaw.tables.errors import TableError
from memlaw.tables.files import columns_in
from memlaw.tables.series import Column, every_choice, only_choice
from memlaw_cli.errors import UsageError
from memlaw_cli.files import read_bytes

_OPTIONS = {"column": "--column NAME", "decimal": "--decimal . or ,"}


def read_columns(path: Path, names: Sequence[str], decimal: DecimalMark | None, *, several: bool) -> list[Column]:
    """Without names: the one series, or with `several` every column of numbers that does not tell the time."""
    if len(names) > 1 and not several:
        raise UsageError("This command reads one series. Give one --column.")
    try:
        return columns_in(read_bytes(path), names, decimal, every_choice if several else only_choice)
    except TableError as error:
        raise UsageError(f"{path}: {error}" + "".join(f" ({_OPTIONS[each]})" for each in error.options)) from None
