"""Text from a file or from standard input."""

import sys
from pathlib import Path

from memlaw_cli.errors import UsageError


def read_text(path: Path) -> str:
    data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    if b"\0" in data:
        raise UsageError(f"{path} is not UTF-8 text. Save it as plain text or as 'CSV UTF-8'.")
    return data.decode("utf-8-sig", errors="replace")
