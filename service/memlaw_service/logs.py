"""One line an event, as `name key=value …`, on standard error."""

import logging

from memlaw_service.settings import Settings

log = logging.getLogger("memlaw")

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%z"


def configure_logs(settings: Settings) -> None:
    """Libraries get to say warnings and worse."""
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt=_TIME_FORMAT, level=logging.WARNING, force=True
    )
    # No line shows these, and finding them is much of what a line costs.
    logging._srcfile, logging.logThreads, logging.logProcesses, logging.logMultiprocessing = None, False, False, False
    log.setLevel(settings.log_level.upper())
