"""The filters of a linear system (A, B, C), as laws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import linalg

from memlaw.errors import InputError, require_between
from memlaw.kernels.modes import FASTEST_RATE, Modes
from memlaw.laws.explicit import MOST_COEFFICIENTS, Coefficients, Exponential
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats, real_array
from memlaw.outcomes import EPSILON

MOST_SYSTEM_STATES = 512

_BLOCK = 256  # taps between two looks at what is left
_WORST_CONDITION = 1e6  # of eigenvectors that may stand for a system


# What overflows is refused as not finite.
@np.errstate(over="ignore", invalid="ignore")
def laws_of_system(system: Mapping[str, Any], horizon: int | None) -> list[Law]:
    """The taps C·B, C·A·B, C·A²·B, … for each row of C. With `dt`, A and B are in continuous time."""
    A, B, C = _discrete(system)
    longest = min(horizon or MOST_COEFFICIENTS, MOST_COEFFICIENTS)
    # A loop is the one safe way for matrices such as HiPPO's, whose eigenvectors are all but parallel.
    blocks: list[Floats] = []
    state, largest = B, np.zeros(len(B))
    while (count := min(_BLOCK, longest - _BLOCK * len(blocks))) > 0:
        states = np.empty((count, len(B)))
        for index in range(count):
            states[index], state = state, A @ state
        blocks.append(C @ states.T)
        largest = np.maximum(largest, np.abs(states).max(axis=0))
        # An input reaches every state that it ever will within as many steps as there are states.
        if _BLOCK * len(blocks) >= len(B) and (np.abs(states[-1]) + np.abs(state) <= EPSILON * largest).all():
            break
    else:
        if longest != horizon:
            return _modal(A, B, C)
    return [Coefficients(taps) for taps in np.hstack(blocks)]


def _modal(A: Floats, B: Floats, C: Floats) -> list[Law]:
    decays, vectors = linalg.eig(A)
    if not np.linalg.cond(vectors) < _WORST_CONDITION:
        cause = (
            f"Its response outlasts {MOST_COEFFICIENTS:,} taps, and its eigenvectors are too close to part its modes."
        )
        raise InputError("too_long", "A", cause, f"Give a horizon of at most {MOST_COEFFICIENTS:,}.")
    upper = decays.imag >= 0
    weights = (C @ vectors * linalg.solve(vectors, B) * (1 + (decays.imag > 0)))[:, upper]
    rates = np.minimum(-np.log(np.maximum(np.abs(decays[upper]), 1e-300)), FASTEST_RATE)
    return [Exponential(Modes.from_complex(row, rates, np.abs(np.angle(decays[upper])))) for row in weights]


def _discrete(system: Mapping[str, Any]) -> tuple[Floats, Floats, Floats]:
    for name in system.keys() - {"A", "B", "C", "D", "dt"}:
        raise InputError("unknown_field", name, "There is no such field here.", "Give A, B, C, and perhaps D and dt.")
    for name in sorted({"A", "B", "C"} - system.keys()):
        raise InputError("missing_field", name, "The field is missing.", "Give A, B and C.")
    A, B, C = (real_array(system[name], name) for name in "ABC")
    if A.ndim != 2 or not 0 < len(A) == A.shape[1] <= MOST_SYSTEM_STATES:
        remedy = f"Give a square matrix of 1 to {MOST_SYSTEM_STATES} rows."
        raise InputError("shape_mismatch", "A", f"It has the shape {A.shape}.", remedy)
    size, C = len(A), np.atleast_2d(C)
    if B.shape not in ((size,), (size, 1), (1, size)):
        remedy = f"Give {size} numbers, one for each state. Distil a system with several inputs one input at a time."
        raise InputError("shape_mismatch", "B", f"It has the shape {B.shape}.", remedy)
    if C.shape[1:] != (size,) or not len(C):
        remedy = f"Give a row of {size} numbers for each filter."
        raise InputError("shape_mismatch", "C", f"It has the shape {C.shape}.", remedy)
    if system.get("D") is not None and real_array(system["D"], "D").any():
        cause = "A feed-through needs no state, and tools differ on whether it comes with C·B or a step before."
        raise InputError("not_applicable", "D", cause, "Leave it out, and go on adding D·x to the output.")
    B, dt = B.ravel(), system.get("dt")
    if dt is not None:
        if (dt := real_array(dt, "dt")).size != 1:
            raise InputError("shape_mismatch", "dt", f"It has the shape {dt.shape}.", "Give one step.")
        require_between("dt", dt.item(), 1e-12, 1e12)
        if (growth := linalg.eigvals(A).real.max()) >= 0:
            cause = f"An eigenvalue has the real part {growth:.6g}, so in continuous time the system does not forget."
            raise InputError("unstable_candidate", "A", cause, "Give a stable system. If A is discrete, leave out dt.")
        # The zero-order hold, without the inverse of A.
        held = linalg.expm(dt.item() * np.block([[A, B[:, None]], [np.zeros((1, size + 1))]]))
        A, B = real_array(held[:size, :size], "A"), held[:size, size]
    if (radius := np.abs(linalg.eigvals(A)).max()) >= 1:
        cause = f"The spectral radius is {radius:.15g}, so the recurrence does not forget its input."
        raise InputError("unstable_candidate", "A", cause, "Give a stable system. If A is in continuous time, give dt.")
    return A, B, C
