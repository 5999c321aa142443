"""A law as a signed measure on real decays, which is all that the close lower bound needs to know of it.

With O the outer factor of the input's spectrum, ⟨a, O·I·h⟩ = ∫ h dμ for every h that is analytic on the closed disc.
I is a Blaschke product that removes whatever else the law has. docs/lower-bounds.md has the derivation.
"""

import math
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from memlaw.laws.factors import Factors
from memlaw.laws.laplace import Laplace
from memlaw.laws.law import NEGLIGIBLE_LOG, Law
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.sums import power_sums

_STEP = 0.18  # in log-rate; the trapezoid rule errs by about exp(−π²/step) of the envelope, which is 1e-24
_DEPTH = 72.0  # how far the nodes go below the law's slowest scale, in log-rate
_EDGE = 5.0  # the nodes in this last stretch outweigh all beyond it, if the kernel is square-summable
_LEAST_POWER = 1e-3  # the density is kept to |x|^(this − 1) or milder at 0
_LEAST_ANGLE = 0.35  # of an MA root's complex rate from a cut; the rule then errs by 1e-5 of that root's mass
_LEAST_DISTANCE = 0.01  # MA roots that are closer together have huge masses that cancel
_RESOLVED_SHARE = 1e-9  # a readout that cancels to this share of its terms has too few digits left


@runtime_checkable
class _HasFactors(Protocol):
    @property
    def factors(self) -> Factors: ...


@dataclass(frozen=True, eq=False)
class Measure:
    """Masses at the decays sign·exp(−rate).

    `envelope` is what they would be if nothing cancelled, so errors are a share of it. A `doubtful` one has no sure
    sign, or stands for the slower decays that have no node. At a `removed` zero of I, h may have a simple pole, which
    then adds its residue times a number of the modulus in `strengths`. For a path, `alike` has the correlation, over
    its leads, of the factors at each two decays.
    """

    signs: Floats
    rates: Floats
    masses: Floats
    envelope: Floats
    doubtful: NDArray[np.bool_]
    removed: Complexes = field(default_factory=lambda: np.empty(0, dtype=complex))
    strengths: Floats = field(default_factory=lambda: np.empty(0))
    alike: Floats | None = None

    @property
    def points(self) -> Floats:
        """p = (1 − x)/(1 + x), which keeps the digits of the decays next to ±1."""
        return np.tanh(self.rates / 2) ** self.signs

    def read_by(self, readout: Floats) -> "Measure":
        """The measure of the kernel Σ readout[k]·a_(j+k)."""
        count = len(self.rates)
        logarithms = np.append(np.log(self.signs + 0j) - self.rates, np.log(self.removed))
        values, sizes = power_sums(readout, logarithms), power_sums(np.abs(readout), logarithms.real).real
        is_lost = np.abs(values) < _RESOLVED_SHARE * sizes
        return Measure(
            self.signs,
            self.rates,
            self.masses * values[:count].real,
            self.envelope * sizes[:count],
            self.doubtful | is_lost[:count],
            self.removed,
            self.strengths * np.where(is_lost, 0, np.abs(values))[count:],
        )

    def along_path(self, readout: Floats) -> "Measure":
        """For the kernels that are read by each ending of `readout`, with the root mean square of their factors."""
        decays = self.signs * np.exp(-self.rates)
        rows, at_roots, sizes = (
            _endings(*each) for each in [(readout, decays), (readout, self.removed), (np.abs(readout), np.abs(decays))]
        )
        norms, at_roots, sizes = (
            np.linalg.norm(each, axis=0) / math.sqrt(len(readout)) for each in (rows, at_roots, sizes)
        )
        rows /= norms * math.sqrt(len(readout))
        found = self.masses * norms, self.envelope * sizes, self.doubtful, self.removed, self.strengths * at_roots
        return Measure(self.signs, self.rates, *found, rows.T @ rows)


def _endings(readout: Floats, decays: Any) -> Any:
    """The polynomial of each ending at each decay, by Horner's rule."""
    rows = np.outer(readout[::-1], np.ones_like(decays))
    for index in range(1, len(rows)):
        rows[index] += decays * rows[index - 1]
    return rows


def measure_of(law: Law) -> Measure | None:
    """For a mixture of decays, and for ARMA terms with long memory at the frequencies 0 and π only."""
    if law.is_zero:
        return None
    if mixture := law.mixture:
        return _of_mixture(mixture) if mixture.is_one_signed or mixture.tail_exponent > -0.5 else None
    if isinstance(law, _HasFactors) and law.singularities and set(law.singularities) <= {0.0, math.pi}:
        return _of_factors(law.factors)
    return None


def warped(decays: Complexes) -> Complexes:
    return (1 - decays) / (1 + decays)


def blaschke(points: Floats | Complexes, zeros: Floats | Complexes) -> Complexes:
    """The factors (x − zero)/(1 − zero·x), with both given as p: point × zero."""
    return np.asarray((zeros - points[:, None]) / (zeros + points[:, None]))


def _of_mixture(law: Laplace) -> Measure:
    modes = law.modes(math.log(law.rate_scales[0]) - _DEPTH, min(_STEP, 0.8 * law.quadrature_step))
    masses = modes.weights.real * law.outer(modes.poles)
    # Slower decays may be left out if their sign is known. With terms of both signs, it may yet change there.
    edge = (modes.rates < modes.rates[0] * math.exp(_EDGE)) & (not law.is_one_signed)
    return Measure(np.ones(len(modes)), modes.rates, masses, np.abs(masses), edge)


def _of_factors(factors: Factors) -> Measure:
    """−W(1/x)/W(x) has a cut from 0 to each pole of the spectrum, and a residue at each MA root."""
    cuts = {math.cos(frequency): d for frequency, d in factors.poles.items()}
    memory = math.fsum(cuts.values())
    power = max(len(factors.theta) - len(factors.phi), math.ceil(memory - 1 + _LEAST_POWER))
    falloff = 1 + power - memory
    log_rates = np.arange(-_DEPTH, math.log(2 * NEGLIGIBLE_LOG / falloff), _STEP)
    atoms, removed = _roots_off_the_cuts(factors.ma_decays, list(cuts))

    # The atoms come after the nodes of the cuts.
    count = len(cuts) * len(log_rates)
    signs = np.append(np.repeat(list(cuts), len(log_rates)), np.sign(atoms))
    rates = np.append(np.tile(np.exp(log_rates), len(cuts)), -np.log(np.abs(atoms)))
    jumps = np.repeat([side * math.sin(math.pi * d) / math.pi for side, d in cuts.items()], len(log_rates))
    masses = np.append(jumps * _STEP * rates[:count], (atoms**2 - 1) / np.abs(atoms))
    masses *= signs**power * np.exp(-falloff * rates)

    points = np.append(np.tanh(rates / 2) ** signs, warped(removed))
    divisors = blaschke(points, warped(atoms))
    np.fill_diagonal(divisors[count:], 1)
    envelope = np.append(masses, np.abs(removed) ** (power - memory)) / divisors.prod(axis=1)
    masses, strengths = np.split(envelope * blaschke(points, warped(factors.ar_decays)).prod(axis=1), [len(rates)])
    doubtful = np.zeros(len(rates), dtype=bool)
    return Measure(signs, rates, masses.real, np.abs(envelope[: len(rates)]), doubtful, removed, np.abs(strengths))


def _roots_off_the_cuts(decays: Complexes, cuts: list[float]) -> tuple[Floats, Complexes]:
    """The real ones that lie apart, which keep their mass, and the others."""
    decays = decays[decays != 0]
    distances = np.abs(decays[:, None] - decays) + np.eye(len(decays))
    is_off = np.abs(np.angle(-np.log(np.outer(decays, cuts)))).min(axis=1) > _LEAST_ANGLE
    is_atom = (decays.imag == 0) & (distances.min(axis=1, initial=1) > _LEAST_DISTANCE)
    return decays[is_off & is_atom].real, decays[is_off & ~is_atom]
