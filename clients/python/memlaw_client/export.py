"""The rows of batches and sweeps as files."""

import csv
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, Literal

import pydantic_core

Format = Literal["jsonl", "csv"]
Destination = str | os.PathLike[str] | IO[str]

_LEADING_COLUMNS = ["custom_id", "index", "error.code", "error.detail"]
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


@contextmanager
def row_writer(destination: Destination, format: Format | None) -> Iterator[Callable[[Iterable[Any]], None]]:
    """Gives a function that takes rows. The destination is touched only once they have all arrived."""
    is_csv = format == "csv" if format else str(destination).lower().endswith(".csv")
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n") as spool:
        yield lambda rows: spool.writelines(pydantic_core.to_json(row).decode() + "\n" for row in rows)
        spool.seek(0)
        with opened(destination) as output:
            if is_csv:
                write_csv(lambda: _records(spool), _LEADING_COLUMNS, output)
            else:
                shutil.copyfileobj(spool, output)


def opened(destination: Destination) -> AbstractContextManager[IO[str]]:
    if isinstance(destination, str | os.PathLike):
        return Path(destination).open("w", encoding="utf-8", newline="")
    return nullcontext(destination)


def write_csv(records: Callable[[], Iterable[dict[str, Any]]], leading: Iterable[str], output: IO[str]) -> None:
    """Records may differ in their fields, so a first pass collects the columns. Nested fields get dotted names."""
    columns = dict.fromkeys(leading)
    for record in records():
        columns.update(dict.fromkeys(name for name, _ in flat_cells(record)))
    writer = csv.DictWriter(output, list(columns), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(dict(flat_cells(record)) for record in records())


def _records(spool: IO[str]) -> Iterator[dict[str, Any]]:
    """One record for each row of each response."""
    spool.seek(0)
    for row in map(json.loads, spool):
        shared = {"custom_id": row.get("custom_id", ""), "index": row["index"]}
        if error := row.get("error"):
            shared["error"] = {"code": error["code"], "detail": error["detail"]}
        response = row.get("response", {})
        for part in response.pop("rows", [{}]):
            yield shared | part | response


def flat_cells(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from flat_cells(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, json.dumps(value)
        else:
            yield prefix + name, _as_text(value) if isinstance(value, str) else value


def _as_text(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell. One that was there is doubled, to stay apart."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("'", "\t", "\r")) else text
