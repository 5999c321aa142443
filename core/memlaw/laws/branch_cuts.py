"""The late lags of a kernel 1 − W, as modes.

a_j = −∮ W(1/x)·x^(j−1) dx/(2πi). Inside the circle the integrand has a cut along the radius to each ζ, and a pole at
each decay of θ. The cuts give Laplace integrals, which the trapezoid rule in log t turns into modes. A pole near a
cut, or on it, spoils that rule by a known amount, which goes into the pole's own weight.
"""

import math

import numpy as np
from numpy.polynomial import polynomial
from scipy.sparse import csgraph

from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.factors import Factors, peaks_of
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import angle_between, unit
from memlaw.outcomes import EPSILON

_SPARE_POWERS = 16  # from the first modal lag on, the integrands fall at least like x to this power
_FASTEST_RATE = 3.0  # beyond it, that power is below e^−48

# Repeated decays have no separate residues, so a ring of this many modes surrounds them.
_RING = np.exp(2j * np.pi * (np.arange(32) + 0.5) / 32)
_RING_RADIUS = 1 / 64  # as a share of the decay's distance from 0 or from the circle


def head_length(factors: Factors) -> int:
    """How many lags come before the modes."""
    return _SPARE_POWERS + len(factors.phi) - 1 + math.ceil(max(factors.strengths.sum(), 0))


class BranchCutQuadrature:
    """Nodes `step` apart in log t, from `slowest_log_rate` up."""

    def __init__(self, factors: Factors, slowest_log_rate: float, step: float) -> None:
        self._factors, self._step = factors, step
        self._start = head_length(factors)
        self._origin = self._clear_origin()
        first, last = ((bound - self._origin) / step for bound in (slowest_log_rate, math.log(_FASTEST_RATE)))
        self.rates = np.exp(self._origin + step * np.arange(math.floor(first), math.ceil(last) + 1))

    def modes(self) -> tuple[Modes, Floats]:
        """One run of `rates` for each pole, then the decays of θ. Also the relative error of each weight."""
        modes = NO_MODES
        places = self._places(self._factors.ma_decays)
        for index, frequency in enumerate(self._factors.poles):
            decays = np.exp(-self.rates) * unit(np.array(frequency))
            weights = self._step * self.rates * self._jump(frequency, self.rates + 0j) * decays
            # Subtracting the decays themselves would round the rates away.
            differences = -decays[:, None] * np.expm1(self.rates[:, None] - places[:, index])
            weights *= self._numerator(decays) / np.prod(differences, axis=1)
            pairs = 2 if 0 < frequency < math.pi else 1
            modes += Modes.from_complex(pairs * weights, self.rates, np.full(len(weights), frequency))
        crowding = np.zeros(len(modes))
        if len(self._factors.ma_decays):
            poles, own_crowding = self._poles()
            modes, crowding = modes + poles, np.append(crowding, own_crowding)
        phi = self._factors.phi[::-1]
        sizes = polynomial.polyval(np.exp(-modes.rates), np.abs(phi))
        with np.errstate(divide="ignore"):
            cancellation = sizes / np.abs(polynomial.polyval(modes.decays, phi))
        return modes, EPSILON * np.minimum(cancellation + crowding, 1e30)

    def _numerator(self, decays: Complexes) -> Complexes:
        """x^start·φ(1/x)/θ(1/x), times Π (x − decay of θ)."""
        phi, theta = self._factors.phi, self._factors.theta
        return decays ** (self._start - len(phi) + len(theta)) * polynomial.polyval(decays, phi[::-1])

    def _power(self, rates: Complexes, turns: Floats, sides: Floats) -> Complexes:
        """Π (1 − ζ/x)^d for ζ/x = exp(rate + i·turn), point × ζ. It is analytic wherever the rate has Re > 0."""
        exponents = rates[:, None] + 1j * turns
        return np.exp((exponents + np.log(-np.expm1(-exponents)) - 1j * np.pi * sides) @ self._factors.strengths)

    def _jump(self, angle: float, rates: Complexes) -> Complexes:
        """The jump of that product across the cut at this angle, over 2πi."""
        turns = angle_between(self._factors.angles, angle)
        return math.sin(math.pi * self._factors.poles[abs(angle)]) / math.pi * self._power(rates, turns, np.sign(turns))

    def _places(self, decays: Complexes) -> Complexes:
        """The complex t at which each cut's x = ζ·e^−t meets each decay: decay × ζ."""
        turns = angle_between(self._factors.angles, np.angle(decays)[:, None])
        return -np.log(np.abs(decays))[:, None] + 1j * turns

    def _aliases(self, places: Complexes, origin: float) -> Complexes:
        """What a unit residue at each place adds to the trapezoid rule, over 2πi."""
        sides = np.where(places.imag >= 0, 1, -1)
        ripples = np.exp(2j * np.pi * sides * (np.log(places) - origin) / self._step)
        return sides * ripples / (1 - ripples)

    def _clear_origin(self) -> float:
        """A shift of the nodes that keeps them away from the decays of θ."""
        places = self._places(self._factors.ma_decays)
        origins = self._step * np.arange(16) / 16
        with np.errstate(all="ignore"):
            closeness = [np.abs(self._aliases(places, origin)).max(initial=0) for origin in origins]
        return float(origins[np.nanargmin(closeness)])

    def _poles(self) -> tuple[Modes, Floats]:
        """Also by how much its neighbours magnify the rounding of each complex decay."""
        decays, residues = _partial_fractions(self._factors.ma_decays)
        upper = decays.imag >= 0
        decays, residues = decays[upper], residues[upper]
        places = self._places(decays)
        power = self._power(-np.log(np.abs(decays)) + 0j, places.imag, np.where(places.imag >= 0, 1, -1))
        aliases = self._aliases(places, self._origin)
        for index, angle in enumerate(self._factors.angles.tolist()):
            power -= 2j * np.pi * self._jump(angle, places[:, index]) * aliases[:, index]
        peaks = peaks_of(decays)
        weights = -(1 + (decays.imag > 0)) * residues * self._numerator(decays) * power
        distances = np.abs(decays[:, None] - self._factors.ma_decays)
        crowding = np.abs(decays) * (decays.imag > 0) / np.where(distances > 0, distances, np.inf).min(axis=1)
        return Modes.from_complex(weights, peaks.imag, peaks.real), crowding


def _partial_fractions(decays: Complexes) -> tuple[Complexes, Complexes]:
    """Points and residues that stand for 1/Π (x − decay) in any integral around the decays."""
    room = np.abs(decays) * np.minimum(-np.log(np.abs(decays)), 1) * _RING_RADIUS
    distances = np.abs(decays[:, None] - decays)
    _, labels = csgraph.connected_components(distances < room / 4, directed=False)
    points, residues = [], []
    for label in np.unique(labels):
        members = labels == label
        centre = decays[members].mean()
        centre = centre.real + 0j if abs(centre.imag) < room[members].min() / 8 else centre
        radius = max(room[members].min(), 3 * np.abs(decays[members] - centre).max())
        if members.sum() > 1 and np.abs(decays[~members] - centre).min(initial=1 - abs(centre)) > 3 * radius:
            ring = centre + radius * np.append(_RING[:16], _RING[:16].conj())
            points.append(ring)
            residues.append((ring - centre) / len(ring) / np.prod(ring[:, None] - decays, axis=1))
        else:
            differences = (decays[:, None] - decays + np.eye(len(decays)))[members]
            points.append(decays[members])
            residues.append(1 / np.prod(np.where(differences == 0, EPSILON, differences), axis=1))
    return np.concatenate(points), np.concatenate(residues)
