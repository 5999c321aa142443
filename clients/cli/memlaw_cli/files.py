"""The files that a command reads, and the check on one that it is to write."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memlaw_cli.errors import UsageError


class Source(NamedTuple):
    """Where series came from."""

    file: str
    columns: list[str]

    def __str__(self) -> str:
        return f"{self.file}, column {', '.join(self.columns)}"


def read_bytes(path: Path) -> bytes:
    return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()


def read_text(path: Path) -> str:
    with suppress(UnicodeDecodeError):
        if b"\0" not in (data := read_bytes(path)):
            return data.decode("utf-8-sig")
    raise UsageError(f"{path} is not UTF-8 text. Save it as plain text in UTF-8.")


def check_output(output: Path | None, file: Path | None) -> None:
    if output is None:
        return
    if file and output.exists() and file.exists() and output.samefile(file):
        raise UsageError("The output would overwrite the input. Give another name.")
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise UsageError(f"{output} cannot be written. Give a file in a folder that exists.")
