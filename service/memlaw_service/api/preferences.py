"""The Prefer header of RFC 7240."""

import re
from dataclasses import dataclass

from fastapi import Request

LONGEST_WAIT = 300

PREFER_PARAMETER = {
    "name": "Prefer",
    "in": "header",
    "schema": {"type": "string"},
    "description": f"`respond-async` asks for a job. `wait=N` waits up to N seconds for it, {LONGEST_WAIT} at most.",
}


@dataclass(frozen=True)
class Preferences:
    respond_async: bool = False
    wait: int = 0

    @classmethod
    def of(cls, request: Request) -> "Preferences":
        if not (text := ",".join(request.headers.getlist("prefer")).lower()):
            return _NONE
        wait = re.search(r'\bwait\s*=\s*"?([0-9]{1,9})', text)
        return cls("respond-async" in text, min(int(wait[1]), LONGEST_WAIT) if wait else 0)


_NONE = Preferences()
