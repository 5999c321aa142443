"""A thread that keeps a unit's lease alive, and interrupts a line that should not go on."""

import _thread
import faulthandler
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar

from memlaw_service.jobs.store import StoreUnavailable
from memlaw_service.settings import Settings

T = TypeVar("T")

_TICK_SECONDS = 0.1
_LONGEST_RENEWAL_SECONDS = 1.0

# A line stuck in native code cannot be interrupted. This long past its limit, the process ends.
_GRACE_SECONDS = 30.0
_STANDARD_ERROR = 2


class Interrupted(BaseException):
    """The time limit has passed, the claim no longer stands, or the worker is stopping."""

    def __init__(self, *, timed_out: bool) -> None:
        self.timed_out = timed_out


class Supervision:
    def __init__(self, renew: Callable[[], bool], settings: Settings, stopping: threading.Event) -> None:
        self._renew, self._settings, self._stopping = renew, settings, stopping
        self._line_started: float | None = None
        self._claim_stands = True
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a function without side effects, which may be abandoned at any point.

        If it works through a list, each value has the time limit.
        """
        # Imported here because an idle worker should not hold the mathematics.
        from memlaw.numerics.parts import after_each_part

        try:
            self._line_started = time.monotonic()
            if not self._claim_stands or self._stopping.is_set():
                raise Interrupted(timed_out=False)
            with after_each_part(self._restart_clock):
                return function(*arguments)
        finally:
            self._line_started = None

    def _restart_clock(self) -> None:
        self._line_started = time.monotonic()
        if self._line_started > self._watchdog_set + _LONGEST_RENEWAL_SECONDS:
            self._set_watchdog()

    def _set_watchdog(self) -> None:
        self._watchdog_set = time.monotonic()
        faulthandler.dump_traceback_later(
            self._settings.time_limit_seconds + _GRACE_SECONDS, exit=True, file=_STANDARD_ERROR
        )

    def start_checks(self) -> Callable[[], None]:
        """For work that must not be abandoned at just any point, such as an import: a function that raises when due."""
        started = time.monotonic()

        def check() -> None:
            if interruption := self._interruption(started):
                raise interruption

        return check

    def _interruption(self, started: float | None) -> Interrupted | None:
        if started is None:
            return None
        timed_out = time.monotonic() - started > self._settings.time_limit_seconds
        if timed_out or not self._claim_stands or self._stopping.is_set():
            return Interrupted(timed_out=timed_out)
        return None

    def _on_signal(self, *_: object) -> None:
        """A SIGINT from outside finds no reason here, and is ignored."""
        if interruption := self._interruption(self._line_started):
            self._line_started = None
            raise interruption

    def _watch(self) -> None:
        interval = min(self._settings.lease_seconds / 4, _LONGEST_RENEWAL_SECONDS)
        renewed = time.monotonic()
        while not self._done.wait(_TICK_SECONDS):
            if time.monotonic() - renewed > interval:
                renewed = time.monotonic()
                with suppress(StoreUnavailable):
                    self._claim_stands = self._renew()
            if self._interruption(self._line_started):
                _thread.interrupt_main(signal.SIGINT)

    def __enter__(self) -> Self:
        self._previous_handler = signal.signal(signal.SIGINT, self._on_signal)
        self._set_watchdog()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        faulthandler.cancel_dump_traceback_later()
        signal.signal(signal.SIGINT, self._previous_handler)
