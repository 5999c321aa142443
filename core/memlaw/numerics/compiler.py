"""Compiles loops with numba, and keeps the machine code on disk wherever that can be written."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])


class _Cache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def compiler(**options: Any) -> Callable[[F], F]:
    """A decorator like `numba.njit(cache=True, nogil=True)`, which fails if its cache cannot be written.

    This one then compiles anew in each process. It tries no temporary folder, since loading a cache runs its code.
    """

    def compiled(function: F) -> F:
        dispatcher = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder is writable
            dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
        return dispatcher

    return compiled
