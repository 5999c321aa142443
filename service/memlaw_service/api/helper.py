"""A helper process: it answers pickled calls from its standard input, each within limits of time and memory."""

import gc
import os
import pickle
import signal
import struct
import sys
import traceback
from contextlib import suppress
from importlib import import_module

from memlaw_client.errors import error_for
from memlaw_service.memory import OUT_OF_MEMORY, memory_limited

LENGTH = struct.Struct("!Q")
CAN_TIME = hasattr(signal, "setitimer")


class _Allowance:
    """Its signal ends the process even inside compiled code.

    Importing and compiling are done once, and say nothing about the call. So the allowance starts afresh with each
    module that is new, and after each compilation.
    """

    def __init__(self) -> None:
        self._seconds = 0.0
        self._compiling = 0
        self._modules: set[str] = set()

    def start(self, seconds: float) -> None:
        """0 is no limit."""
        self._seconds = seconds
        self._restart()

    def _restart(self) -> None:
        if CAN_TIME:
            signal.setitimer(signal.ITIMER_PROF, 0 if self._compiling else self._seconds)

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        """As an entry of `sys.meta_path` that finds nothing, it hears of each import."""
        if name not in self._modules:
            self._modules.add(name)
            self._restart()

    def watch_imports_and_compiler(self) -> None:
        from numba.core import event

        def note(change: int) -> None:
            self._compiling += change
            self._restart()

        class Listener(event.Listener):
            def on_start(self, _: object) -> None:
                note(1)

            def on_end(self, _: object) -> None:
                note(-1)

        event.register("numba:compiler_lock", Listener())  # type: ignore[no-untyped-call]
        sys.meta_path.insert(0, self)


def _answer_calls(memory_limit: int, modules: list[str]) -> None:
    # A service manager may signal every process of the service. The parent decides when to stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with (
        suppress(EOFError, pickle.UnpicklingError, BrokenPipeError),
        os.fdopen(os.dup(sys.stdout.fileno()), "wb") as replies,
    ):
        # What a library prints must not pass for a reply.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        _load(modules)
        allowance = _Allowance()
        allowance.watch_imports_and_compiler()
        while True:
            function, arguments, cpu_seconds = pickle.load(sys.stdin.buffer)
            allowance.start(cpu_seconds)
            try:
                with memory_limited(memory_limit):
                    outcome = function(*arguments)
            except MemoryError:
                outcome = error_for(OUT_OF_MEMORY)
            except Exception:
                outcome = RuntimeError(traceback.format_exc())
            allowance.start(0)
            reply = pickle.dumps(outcome)
            replies.write(LENGTH.pack(len(reply)) + reply)
            replies.flush()


def _load(modules: list[str]) -> None:
    # What imports make is kept for good, so searching it for garbage would only delay the first call.
    gc.disable()
    from memlaw_service.operations.registry import load_handlers

    load_handlers()
    for name in modules:
        import_module(name)
    gc.freeze()
    gc.enable()


if __name__ == "__main__":
    _answer_calls(int(sys.argv[1]), sys.argv[2:])
