"""Text from a file or from standard input."""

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
