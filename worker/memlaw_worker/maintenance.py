"""A background thread for the chores that keep jobs moving."""

import threading
from collections.abc import Callable
from typing import Self

from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.logs import log

_INTERVAL_SECONDS = 1.0


class Maintenance:
    """Runs its `chores` every second, and at once when nudged. No failure stops it."""

    def __init__(self) -> None:
        self.chores: list[Callable[[], None]] = []
        self._nudged, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def nudge(self) -> None:
        self._nudged.set()

    def _run(self) -> None:
        store_was_down = False
        while not self._stopping.is_set():
            self._nudged.clear()
            try:
                for chore in self.chores:
                    chore()
                store_was_down = False
            except StoreUnavailable as error:
                if not store_was_down:
                    log.warning("store_unavailable reason=%r", str(error))
                store_was_down = True
            except Exception:
                log.exception("chore_failed")
            self._nudged.wait(_INTERVAL_SECONDS)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.nudge()
        self._thread.join(_INTERVAL_SECONDS)
