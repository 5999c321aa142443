"""Lets a caller see a long computation advance through a list, so that it can time each part and not the whole."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_observer: ContextVar[Callable[[], None]] = ContextVar("observer", default=lambda: None)


def parts(values: Iterable[T]) -> Iterator[T]:
    """Values whose number the user chose. The work for one is done when the loop asks for the next."""
    for each in values:
        yield each
        _observer.get()()


@contextmanager
def after_each_part(observer: Callable[[], None]) -> Iterator[None]:
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)
