"""Turns a function that returns a flow into a method of both clients, with its types intact."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, overload

if TYPE_CHECKING:
    from memlaw_client.flows import Flow

P = ParamSpec("P")
T = TypeVar("T")


class Blocking(ABC):
    @abstractmethod
    def run(self, flow: Flow[T]) -> T: ...


class Awaiting(ABC):
    @abstractmethod
    async def run(self, flow: Flow[T]) -> T: ...


class Method(Generic[P, T]):
    def __init__(self, start: Callable[P, Flow[T]]) -> None:
        self._start = start
        self.__doc__ = start.__doc__

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Callable[P, Flow[T]]: ...
    def __get__(self, client: Blocking | Awaiting | None, owner: type) -> Callable[P, Any]:
        if client is None:
            return self._start
        return wraps(self._start)(lambda *args, **kwargs: client.run(self._start(*args, **kwargs)))
