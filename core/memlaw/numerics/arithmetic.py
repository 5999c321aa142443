"""Elementwise functions in doubles or with more digits, so that one formula serves both."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np
from scipy import special

from memlaw.numerics import circle

Function = Callable[[Any], Any]


@dataclass(frozen=True)
class Arithmetic:
    digits: int
    pi: Any
    number: Function
    exp: Function
    expm1: Function
    log: Function
    log1p: Function
    sin: Function
    cos: Function
    gamma: Function

    def angle_between(self, first: float, second: float) -> Any:
        """first − second up to whole turns, where the double nearest to π stands for π."""
        if self is DOUBLES:
            return circle.angle_between(first, second)
        a, b = (self.pi * (each / math.pi) if abs(each) == math.pi else self.number(each) for each in (first, second))
        return a - b


def _double(value: Any) -> Any:
    """Before numpy 2.4, `np.float64` makes a scalar of an array with one entry."""
    return np.asarray(value, dtype=float)[()]


DOUBLES = Arithmetic(15, math.pi, _double, np.exp, np.expm1, np.log, np.log1p, np.sin, np.cos, special.gamma)


@contextmanager
def with_digits(digits: int) -> Iterator[Arithmetic]:
    """Doubles up to 15 digits, and beyond that arrays of MPFR numbers. The precision is the thread's own."""
    if digits <= DOUBLES.digits:
        yield DOUBLES
        return
    functions = gmpy2.mpfr, gmpy2.exp, gmpy2.expm1, gmpy2.log, gmpy2.log1p, gmpy2.sin, gmpy2.cos, gmpy2.gamma
    with gmpy2.context(precision=math.ceil(digits * math.log2(10)) + 16):
        yield Arithmetic(digits, gmpy2.const_pi(), *(np.frompyfunc(each, 1, 1) for each in functions))
