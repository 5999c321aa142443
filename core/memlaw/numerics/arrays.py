"""The array types, and a user's numbers as one of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from memlaw.errors import InputError

Floats = NDArray[np.floating[Any]]

# numpy's stubs lose track of complex arithmetic, so this admits real arrays too.
Complexes = NDArray[np.inexact[Any]]


def without_torch(values: Any) -> Any:
    """Only a list gets bfloat16, or what needs gradients or lies on a GPU, out of torch."""
    return values.tolist() if hasattr(values, "requires_grad") else values


def real_array(values: Any, field: str) -> Floats:
    try:
        array = np.asarray(without_torch(values))
    except ValueError:
        raise InputError("shape_mismatch", field, "Its rows differ in length.", "Pad the short ones with 0.") from None
    if np.iscomplexobj(array):
        remedy = "Give real ones. A complex mode is a real 2 × 2 block, or a mode of an exponential law."
        raise InputError("invalid_value", field, "It holds complex numbers.", remedy)
    try:
        array = array.astype(float)
    except (TypeError, ValueError):
        raise InputError("invalid_value", field, "It holds something other than numbers.", "Give an array.") from None
    if not np.isfinite(array).all():
        cause = f"The entry {np.argwhere(~np.isfinite(array))[0].tolist()} is missing or infinite."
        raise InputError("not_finite", field, cause, "Give finite numbers, with 0 after a filter's end.")
    return array
