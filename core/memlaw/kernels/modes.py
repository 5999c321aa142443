"""Sums of decaying exponentials, which may oscillate."""

import math
from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memlaw.errors import InputError, require_between
from memlaw.kernels.transfer import Transfer
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies, angle_between, one_minus_z, rotations, unit
from memlaw.outcomes import EPSILON
from memlaw.printing import Result

SLOWEST_RATE = 1e-60
LARGEST_WEIGHT = 1e50

# A mode with this rate is gone after its first lag.
FASTEST_RATE = 1e3

_BLOCK = 256  # frequencies at a time, to limit memory


class Modes(Result, eq=False):
    """The kernel of a diagonal linear recurrence: a sum of decaying exponentials.

    b_j = Re Σ weight·x^(j−1), with the decays x = exp(−rate + i·frequency). Rates are kept rather than decays,
    because exp(−rate) rounds to 1 for the slow modes. Build one with `Modes.of`, which checks its input.

    Attributes
    ----------
    weights : ndarray
        One for each mode. It is real where the frequency is 0 or π.
    rates : ndarray
        A mode lasts about 1/rate steps.
    frequencies : ndarray
        In radians a step. A mode strictly between 0 and π stands for a conjugate pair.
    states : int
        The real numbers that the recurrence keeps: one for a mode, and two for a pair.
    gain : float
        Σ |weight|.

    Examples
    --------
    >>> import memlaw
    >>> kernel = memlaw.Modes.of([0.5, 0.1], rates=[1.0, 0.01], frequencies=[0, 0.3])
    >>> len(kernel), kernel.states
    (2, 3)
    >>> kernel.coefficients(3).round(4)
    array([0.6   , 0.2785, 0.1486])
    """

    weights: Complexes
    rates: Floats
    frequencies: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not len(self.frequencies):
            object.__setattr__(self, "frequencies", np.zeros(len(self.rates)))

    @classmethod
    def of(cls, weights: ArrayLike, rates: ArrayLike, frequencies: ArrayLike = (), phases: ArrayLike = ()) -> "Modes":
        """The kernel Σ weight·exp(−rate·(j−1))·cos(frequency·(j−1) + phase), with its input checked.

        Parameters
        ----------
        weights : array_like
            The size of each mode at lag 1.
        rates : array_like
            How fast each one fades. They are positive, and a mode lasts about 1/rate steps.
        frequencies : array_like, optional
            In radians a step, from 0 to π. The default is no oscillation.
        phases : array_like, optional
            In radians. The default is 0.

        Returns
        -------
        Modes

        Raises
        ------
        InputError
            If the lengths differ, a rate is not positive, or a number is out of range.
        """
        sizes = np.asarray(weights, dtype=float)
        columns = []
        for name, given, low, high in [
            ("weights", weights, -LARGEST_WEIGHT, LARGEST_WEIGHT),
            ("rates", rates, SLOWEST_RATE, 1e300),
            ("frequencies", frequencies if np.size(frequencies) else np.zeros_like(sizes), 0, math.pi),
            ("phases", phases if np.size(phases) else np.zeros_like(sizes), -1e3, 1e3),
        ]:
            column = np.asarray(given, dtype=float)
            if column.ndim != 1 or column.shape != sizes.shape:
                cause = f"There are {sizes.size} weights and {column.size} {name}."
                raise InputError("shape_mismatch", name, cause, "Give one for each weight.")
            for index, value in enumerate(column.tolist()):
                if name == "rates" and value <= 0:
                    cause = f"A mode with rate {value:g} never decays, so the kernel is unstable."
                    raise InputError("unstable_candidate", f"rates[{index}]", cause, "Give positive rates.")
                require_between(f"{name}[{index}]", value, low, high)
            columns.append(column)
        return cls.from_complex(columns[0] * unit(columns[3]), np.minimum(columns[1], FASTEST_RATE), columns[2])

    @classmethod
    def from_complex(cls, weights: Complexes, rates: Floats, frequencies: Floats) -> "Modes":
        """Drops the imaginary parts that have no effect."""
        paired = frequencies % np.pi != 0
        return cls(np.where(paired, weights, weights.real) if paired.any() else weights.real, rates, frequencies)

    def __len__(self) -> int:
        return len(self.rates)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> "Modes":
        return Modes.from_complex(self.weights[chosen], self.rates[chosen], self.frequencies[chosen])

    def __add__(self, other: "Modes") -> "Modes":
        weights, rates = np.append(self.weights, other.weights), np.append(self.rates, other.rates)
        return Modes(weights, rates, np.append(self.frequencies, other.frequencies))

    def with_conjugates(self) -> tuple[Complexes, Floats, Floats]:
        """A weight, a rate and a signed frequency for each state, so that b_j = Σ weight·x^(j−1) needs no Re."""
        weights, pairs = np.where(self.paired, self.weights / 2, self.weights), self.paired
        rates, angles = np.append(self.rates, self.rates[pairs]), np.append(self.frequencies, -self.frequencies[pairs])
        return np.append(weights, weights[pairs].conj()), rates, angles

    def times(self, factors: Complexes | float) -> "Modes":
        return Modes.from_complex(self.weights * factors, self.rates, self.frequencies)

    @property
    def is_zero(self) -> bool:
        return not self.weights.any()

    @cached_property
    def paired(self) -> NDArray[np.bool_]:
        return self.frequencies % np.pi != 0

    @property
    def states(self) -> int:
        return len(self) + int(self.paired.sum())

    @property
    def gain(self) -> float:
        return float(np.abs(self.weights).sum())

    @property
    def polar(self) -> tuple[Floats, Floats]:
        """Real weights and phases, as `of` takes them."""
        return np.where(self.paired, np.abs(self.weights), self.weights.real), self.paired * np.angle(self.weights)

    def to_dict(self) -> dict[str, list[float]]:
        """The keywords of `of`, as JSON has them. Frequencies and phases are left out if nothing oscillates."""
        weights, phases = self.polar
        waves = {"frequencies": self.frequencies.tolist(), "phases": (phases + 0.0).tolist()}
        return {"weights": weights.tolist(), "rates": self.rates.tolist(), **(waves if self.frequencies.any() else {})}

    @cached_property
    def decays(self) -> Complexes:
        sizes = np.exp(-self.rates)
        return sizes * unit(self.frequencies) if self.frequencies.any() else sizes

    @property
    def peaks(self) -> Complexes:
        """The complex frequencies at which the transfer function is infinite."""
        return self.frequencies + 1j * self.rates

    degree = 0

    def powers(self, exponent: int) -> Complexes:
        """x^exponent."""
        sizes = np.exp(-np.minimum(self.rates, FASTEST_RATE) * float(exponent))
        if not self.frequencies.any():
            return sizes
        if exponent >= 2**29:
            return sizes * rotations(self.frequencies, exponent)
        return sizes * _short_rotations(self.frequencies, np.array([exponent]))[:, 0]

    def after(self, lags: int) -> "Modes":
        """The kernel without its first lags, moved forward."""
        return self.times(self.powers(lags))

    def coefficients(self, count: int) -> Floats:
        """b_1 to b_count, as a product of two tables of about √count powers each."""
        width = math.isqrt(count) + 1
        exponents = -np.minimum(self.rates, FASTEST_RATE)[:, None] * np.arange(width)
        near, far = np.exp(exponents), self.weights[:, None] * np.exp(exponents * width)
        if not self.frequencies.any():
            return (far.T @ near).real.ravel()[:count]
        near = near * _short_rotations(self.frequencies, np.arange(width))
        far = far * _short_rotations(self.frequencies, width * np.arange(width))
        return (np.vstack([far.real, -far.imag]).T @ np.vstack([near.real, near.imag])).ravel()[:count]

    def products(self, other: "Modes", *, conjugate: bool) -> Complexes:
        """Σ (x·y)^k = 1/(1 − x·y), for each own decay x and each decay y of `other` or its conjugate."""
        own_leaks, other_leaks = -np.expm1(-self.rates), -np.expm1(-other.rates)
        own_sizes = np.exp(-self.rates)
        apart = own_leaks[:, None] + own_sizes[:, None] * other_leaks
        if self.frequencies.any() or other.frequencies.any():
            first, rows = np.unique(self.frequencies, return_inverse=True)
            second, columns = np.unique(other.frequencies, return_inverse=True)
            chords = one_minus_z(angle_between(second if conjugate else -second, first[:, None]))
            apart = apart + own_sizes[:, None] * np.exp(-other.rates) * chords[rows][:, columns]
        return 1 / apart

    def transfer_at(self, points: "Modes") -> Complexes:
        """Σ b_j·y^(j−1) at the decays y of `points`."""
        plain = points.products(self, conjugate=False) @ self.weights
        if not self.paired.any():
            return plain
        return (plain + points.products(self, conjugate=True) @ self.weights.conj()) / 2

    def tail_energies(self, contexts: Sequence[int]) -> tuple[Floats, Floats]:
        """Σ b_j² over j > context for each context, and the rounding errors."""
        weights = np.array([self.weights * self.powers(context) for context in contexts])
        crossed = self.products(self, conjugate=True)
        plain = self.products(self, conjugate=False) if self.paired.any() else crossed
        energies = np.sum(weights * (weights @ plain.T + weights.conj() @ crossed.T), axis=1).real / 2
        return energies, 4 * EPSILON * np.sum(np.abs(weights) @ np.abs(crossed) * np.abs(weights), axis=1)

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        context = context or 0
        weights, rates, angles = self.with_conjugates()
        exponents: Complexes = -np.minimum(rates, FASTEST_RATE) * float(context)
        if context and (angles != frequencies.anchor).any():
            turns = angle_between(angles, frequencies.anchor) * float(context)
            exact_turns = np.angle(rotations(angles, context) * frequencies.anchor_to(context))
            exponents = exponents + 1j * np.where(np.abs(turns) < 1, turns, exact_turns)
        shares = weights * np.array([np.ones(len(rates)), -np.expm1(exponents), np.exp(exponents)])
        signed = np.empty((3, len(frequencies)), dtype=complex)
        absolute = np.empty((3, len(frequencies)))
        sizes, leaks = np.exp(-rates)[:, None], -np.expm1(-rates)[:, None]
        for start in range(0, len(frequencies), _BLOCK):
            block = slice(start, start + _BLOCK)
            # 1 − x·z = (1 − |x|) + |x|·chord, and neither real part is negative.
            inverse = 1 / (leaks + sizes * frequencies[block].chords(angles))
            signed[:, block] = shares @ inverse
            absolute[:, block] = np.abs(shares) @ np.abs(inverse)
        turn = one_minus_z(float(context) * frequencies.offsets)
        signed[1] += turn * signed[2]
        absolute[1] += np.abs(turn) * absolute[2]
        return Transfer.exact(signed, absolute)

    # With s = (1 − z)/(1 + z), a kernel that does not oscillate has Σ b_j·z^(j−1) = (1 + s)·Σ residue/(s + pole).

    @cached_property
    def poles(self) -> Floats:
        return np.tanh(self.rates / 2)

    @property
    def residues(self) -> Floats:
        return self.weights.real / (1 + np.exp(-self.rates))

    def response(self, points: Floats) -> Floats:
        """Σ residue/(s + pole) at positive s."""
        return 1 / (points[:, None] + self.poles) @ self.residues

    def frequency_response(self, warped: Floats) -> Complexes:
        """Σ residue/(s + pole) at s = i·warped, where warped = tan(ω/2)."""
        inverse = 1 / (warped[:, None] ** 2 + self.poles**2)
        return inverse @ (self.residues * self.poles) - 1j * warped * (inverse @ self.residues)


def _short_rotations(angles: Floats, counts: NDArray[np.intp]) -> Complexes:
    """e^(i·angle·count) to rounding, angle × count. An angle's first 24 bits times a count below 2²⁹ are exact."""
    leading = angles.astype(np.float32).astype(float)
    rest = (angles - leading) + math.sin(math.pi) * (angles == math.pi)
    return np.exp(1j * np.outer(leading, counts)) * np.exp(1j * np.outer(rest, counts))


NO_MODES = Modes(np.empty(0), np.empty(0))
