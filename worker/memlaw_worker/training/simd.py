"""What the compiled CPU loops share."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload

from memlaw.numerics.compiler import compiler

# Training checks its parameters for NaN, so the loops may assume that there is none.
compiled = compiler(error_model="numpy", fastmath={"reassoc", "contract", "nnan", "nsz"})

_LOG2_E = np.float32(math.log2(math.e))
_LARGEST_POWER = np.float32(120)
# 2^f on [−½, ½] to 2e-7, by interpolation at Chebyshev points.
_C0, _C1, _C2, _C3, _C4, _C5 = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, domain=[-0.5, 0.5]).convert(kind=np.polynomial.Polynomial).coef
).astype(np.float32)


def _larger(_: Any, x: Any, y: Any) -> tuple[Any, Callable[..., Any]]:
    """max(x, y) for two floats of one type. A loop that accumulates the built-in is not vectorised."""

    def emit(_context: Any, builder: Any, _signature: Any, values: list[Any]) -> Any:
        kind = values[0].type
        maximum = builder.module.declare_intrinsic("llvm.maxnum", [kind], ir.FunctionType(kind, [kind, kind]))
        return builder.call(maximum, values, fastmath=("nnan", "nsz"))

    return x(x, y), emit


larger: Any = intrinsic(_larger)


def exp(x: Any) -> Any:
    """math.exp, in a form that the compiler can vectorise in single precision."""
    return math.exp(x)


@overload(exp, jit_options={"fastmath": {"contract", "nnan", "nsz"}, "forceinline": True})
def _compile_exp(x: Any) -> Callable[[Any], Any]:
    def single(x: Any) -> Any:
        power = min(max(x * _LOG2_E, -_LARGEST_POWER), _LARGEST_POWER)
        whole = np.rint(power)
        f = power - whole
        scale = np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)
        return scale * (_C0 + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * _C5)))))

    return single if x == numba.float32 else exp
