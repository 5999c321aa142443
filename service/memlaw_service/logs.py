"""One line an event, as `name key=value …`, on standard error."""

import logging
import sys
import time
from functools import lru_cache

from memlaw_service.settings import Settings

log = logging.getLogger("memlaw")

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%z"


def configure_logs(settings: Settings) -> None:
    """Libraries get to say warnings and worse."""
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt=_TIME_FORMAT, level=logging.WARNING, force=True
    )
    log.setLevel(settings.log_level.upper())


def quick_info(message: str) -> None:
    """What `log.info` would write. That takes longer than a closed-form answer, so the request log uses this."""
    if log.isEnabledFor(logging.INFO):
        sys.stderr.write(f"{_timestamp(int(time.time()))} INFO {message}\n")


@lru_cache(maxsize=1)
def _timestamp(second: int) -> str:
    return time.strftime(_TIME_FORMAT, time.localtime(second))
