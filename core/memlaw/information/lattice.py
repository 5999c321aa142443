"""One process's prediction errors, expanded in those of another. Only the partial autocorrelations are needed."""

from typing import Any

from memlaw.numerics.compiler import compiler


@compiler(error_model="numpy")
def off_diagonal_energies(partials: Any, cosines: Any, other_partials: Any, other_cosines: Any, start: Any) -> Any:
    """For each context n, what the other's standardised error shares with the process's own earlier errors.

    A cosine is √(1 − α²), and `start` is √(V_0/V′_0) followed by n zeros. The two vectors are the other's backward
    and forward errors in the process's orthonormal basis, where a delay is a sweep of plane rotations.
    """
    backward, forward, energies = start.copy(), start.copy(), 0 * start
    for n in range(len(partials)):
        carry, total = energies[0], energies[0]
        partial, scale = other_partials[n], 1 / other_cosines[n]
        for k in range(n, -2, -1):
            delayed = carry
            if k >= 0:
                delayed = cosines[k] * backward[k] - partials[k] * carry
                carry = partials[k] * backward[k] + cosines[k] * carry
            backward[k + 1] = (delayed - partial * forward[k + 1]) * scale
            forward[k + 1] = (forward[k + 1] - partial * delayed) * scale
            if k < n:
                total += backward[k + 1] * backward[k + 1]
        energies[n + 1] = total
    return energies
