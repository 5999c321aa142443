"""One line an event, as `name key=value …`, on standard error."""

import asyncio
import logging
import sys
import time
from functools import lru_cache

from memlaw_service.settings import Settings

log = logging.getLogger("memlaw")

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%z"
_unwritten: list[str] = []


def configure_logs(settings: Settings) -> None:
    """Libraries get to say warnings and worse."""
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt=_TIME_FORMAT, level=logging.WARNING, force=True
    )
    log.setLevel(settings.log_level.upper())


def quick_info(message: str) -> None:
    """`log.info` for the event loop, with one write for each of its turns. `log.info` outlasts a closed-form answer."""
    if log.isEnabledFor(logging.INFO):
        if not _unwritten:
            asyncio.get_running_loop().call_soon(_flush)
        _unwritten.append(f"{_timestamp(int(time.time()))} INFO {message}\n")


def _flush() -> None:
    text = "".join(_unwritten)
    _unwritten.clear()
    sys.stderr.write(text)


@lru_cache(maxsize=1)
def _timestamp(second: int) -> str:
    return time.strftime(_TIME_FORMAT, time.localtime(second))
