"""Compiles loops with numba, and keeps the machine code on disk wherever that can be written."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):  # type: ignore[misc]
    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(sig, data)


def compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like `numba.njit(cache=True, nogil=True)`, which fails if its cache cannot be written.

    This one then compiles anew in each process. It tries no temporary folder, since loading a cache runs its code.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder is writable
            dispatcher._cache = _Cache(function)
        return dispatcher

    return compiled
