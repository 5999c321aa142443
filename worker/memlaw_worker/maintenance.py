"""A background thread for the chores that keep jobs moving."""

import threading
from collections.abc import Callable
from typing import Self

from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.logs import log

_INTERVAL_SECONDS = 0.5


class Maintenance:
    """Runs its `chores` twice a second, and at once when nudged. No failure stops it."""

    def __init__(self) -> None:
        self.chores: list[Callable[[], None]] = []
        self._nudged, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def nudge(self) -> None:
        self._nudged.set()

    def _run(self) -> None:
        known: set[str] = set()
        while not self._stopping.is_set():
            self._nudged.clear()
            troubles = set()
            for chore in self.chores:
                try:
                    chore()
                except StoreUnavailable as error:
                    troubles.add(str(error))
                except Exception:
                    log.exception("chore_failed")
            for reason in troubles - known:
                log.warning("store_unavailable reason=%r", reason)
            known = troubles
            self._nudged.wait(_INTERVAL_SECONDS)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.nudge()
        self._thread.join(_INTERVAL_SECONDS)
