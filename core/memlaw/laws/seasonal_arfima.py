"""ARFIMA with seasons that wander, each with its own d, AR and MA terms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from memlaw.errors import InputError, inside, require_whole
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.transfer import Transfer
from memlaw.laws.cyclic import Cyclic, Factored
from memlaw.laws.factors import power_series
from memlaw.laws.fractional import check_memory
from memlaw.laws.harmonics import Angles, fourier_coefficients
from memlaw.laws.law import NEGLIGIBLE_LOG, Law, kind_of_law, records
from memlaw.laws.seasonal import LONGEST_LISTED_PERIOD, in_season
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies, one_minus_z
from memlaw.numerics.search import zoomed_maximum
from memlaw.outcomes import EPSILON, ROUNDING_SHARE, Approximation
from memlaw.prediction.covariances import CovarianceProcess
from memlaw.prediction.cuts import cut_risk
from memlaw.prediction.lead import ONE_STEP
from memlaw.prediction.process import LONGEST_CURVE, Process

MOST_SEASONS = 3
HIGHEST_SEASONAL_ORDER = 2

# A root between the harmonics must fade within this many lags, since no node is spent on it alone.
_LONGEST_REACH = 2**21
_LONGEST_KNOWN = 2**21
_SHORTEST_HEAD = 2**14
_FLOOR_POINTS = 64  # on each arc between two harmonics


class SeasonalTerms(NamedTuple):
    """How one season of a `SeasonalArfima` law wanders.

    Attributes
    ----------
    period : int
        The steps in its cycle, from 2 to 1,024.
    d : float
        The strength of the memory at its harmonics, between −0.5 and 0.5.
    ar, ma : sequence of float
        Up to two terms each, at the lags `period` and twice that. An AR term of 0.999 acts as a seasonal unit root.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.SeasonalArfima(0, [memlaw.SeasonalTerms(2, ar=[0.5])]).first_coefficients(4).round(6) + 0
    array([0. , 0.5, 0. , 0. ])
    """

    period: int
    d: float = 0.0
    ar: Sequence[float] = ()
    ma: Sequence[float] = ()


@dataclass(frozen=True)
class SeasonalArfima(Factored):
    """Long memory and ARMA terms from step to step, and again from each cycle of a season to the next.

    The process is φ(B)·(1 − B)^d · Π Φ(B^s)·((1 − B^s)/(1 − B^r))^D X = θ(B) · Π Θ(B^s) ε. The products run over the
    seasons, where s is a season's period, D its d, and r the period before it, or 1. So `d` is the whole memory at
    frequency 0, and every other frequency has the d of the shortest season of which it is a harmonic.

    Parameters
    ----------
    d : float
        The strength of the memory at frequency 0, between −0.5 and 0.5.
    seasons : sequence of SeasonalTerms
        One to three, as `SeasonalTerms`, tuples or dicts. Each period is a multiple of the one before it.
    ar, ma : sequence of float
        The terms in φ(B) = 1 − Σ ar_k·B^k and in θ(B) = 1 + Σ ma_k·B^k.
    variance : float
        The variance σ² of the innovations, which is the best predictor's mean squared error. Risks scale with it.
    differences : int
        The law is about the series differenced this often: 0, 1 or 2.

    Raises
    ------
    InputError
        If a parameter is out of range, or a polynomial has a root on or inside the unit circle.

    Examples
    --------
    >>> import memlaw
    >>> hourly = memlaw.SeasonalArfima(0.3, [{"period": 24, "d": 0.2}], ar=[0.5])
    >>> round(memlaw.context_gap(hourly, 720), 5)
    0.00141
    """

    d: float
    seasons: Sequence[SeasonalTerms]
    ar: Sequence[float] = ()
    ma: Sequence[float] = ()
    variance: float = 1.0
    differences: int = 0
    kind: str = kind_of_law("seasonal_arfima")

    known_lags: ClassVar[int] = _LONGEST_KNOWN
    trusted_share: ClassVar[float] = ROUNDING_SHARE

    def __post_init__(self) -> None:
        check_memory(self.d, self.variance)
        if not 1 <= len(self.seasons) <= MOST_SEASONS:
            cause = f"There are {len(self.seasons)} seasons."
            raise InputError("out_of_range", "seasons", cause, f"Give 1 to {MOST_SEASONS}.")
        vars(self).update(seasons=records(SeasonalTerms, self.seasons))
        (_, steps), *parts = self._parts.items()
        seasons = (
            SeasonalTerms(lag, each.d, part.ar, part.ma) for each, (lag, part) in zip(self.seasons, parts, strict=True)
        )
        vars(self).update(seasons=tuple(seasons), ar=steps.ar, ma=steps.ma)
        if self._reach(self.process_peaks) > _LONGEST_REACH:
            cause = "A root of its AR or MA terms lies almost on the unit circle, between two harmonics."
            raise InputError("out_of_range", "seasons", cause, "Keep such a root at least 2e-5 from the circle.")

    @cached_property
    def _parts(self) -> dict[int, Cyclic]:
        """The ARMA terms of single steps and of each season, by their lag."""
        parts = {1: Cyclic((), self.ar, self.ma, self.variance, self.differences)}
        for index, season in enumerate(self.seasons):
            with inside(f"seasons[{index}]"):
                _check_season(season, max(parts))
                parts[int(season.period)] = Cyclic((), season.ar, season.ma)
        return parts

    @property
    def cycle(self) -> int:
        return self.seasons[-1].period

    @cached_property
    def _chords(self) -> dict[int, float]:
        """The power of 1 − z^lag in W."""
        strengths = [self.d, *(each.d for each in self.seasons), 0.0]
        return dict(zip(self._parts, (-np.diff(strengths)).tolist(), strict=True))

    def _strengths(self, arcs: int) -> Floats:
        """The d at each harmonic of a multiple of the longest period."""
        strengths = np.zeros(arcs)
        for period, d in reversed([(1, self.d), *(each[:2] for each in self.seasons)]):
            strengths[:: arcs // period] = d
        return strengths

    @cached_property
    def singularities(self) -> dict[float, float]:
        strengths = self._strengths(self.cycle)[: self.cycle // 2 + 1].tolist()
        return {math.pi * (2 * k / self.cycle): d for k, d in enumerate(strengths) if d}

    @property
    def is_zero(self) -> bool:
        return not self.singularities and all(each.is_zero for each in self._parts.values())

    @property
    def kernel_key(self) -> object:
        return self.d, self.seasons, self.ar, self.ma

    def _roots(self, side: str) -> Complexes:
        """The complex frequencies at which the AR or the MA factors vanish."""
        found = []
        for lag, part in self._parts.items():
            decays = getattr(part.factors, f"{side}_decays")[:, None]
            half_turns = (np.angle(decays) / np.pi + 2 * np.arange(-1, lag // 2 + 2)) / lag
            peaks = np.pi * half_turns - 1j * np.log(np.abs(decays)) / lag
            found.append(peaks[(half_turns >= 0) & (half_turns <= 1)])
        return np.concatenate(found)

    @cached_property
    def peaks(self) -> Complexes:
        return self._roots("ma")

    @cached_property
    def _ar_peaks(self) -> Complexes:
        return self._roots("ar")

    @property
    def process_peaks(self) -> Complexes:
        return np.append(self.peaks, self._ar_peaks)

    def _reach(self, peaks: Complexes) -> int:
        """The lags within which the peaks between the harmonics fade."""
        turns = peaks.real * self.cycle / (2 * np.pi)
        return int(NEGLIGIBLE_LOG / peaks.imag[np.abs(turns - np.round(turns)) > 1e-9].min(initial=math.inf))

    def _order(self, side: str) -> int:
        return sum(lag * (len(getattr(part.factors, side)) - 1) for lag, part in self._parts.items())

    @property
    def degree(self) -> int:
        return max(self._order("phi"), self.cycle)

    @property
    def rank(self) -> float:
        return math.inf if self.singularities else max(self._order("phi"), self._order("theta"))

    def _factors(self, angles: Angles) -> Iterator[tuple[float, Complexes]]:
        """The power and the values of each factor of W. A season's have a column for each arc of its own cycle."""
        for lag, part in self._parts.items():
            chord = one_minus_z(angles(lag))
            if power := self._chords[lag]:
                yield power, chord
            for sign, terms in ((1, part.factors.phi), (-1, part.factors.theta)):
                if len(terms) > 1:
                    yield sign, polynomial.polyval(1 - chord, terms)

    def on_circle(self, frequencies: Frequencies) -> tuple[Complexes, Floats]:
        factors = self._factors(lambda lag: in_season(frequencies, lag).offsets)
        logarithm, size = np.zeros(len(frequencies), dtype=complex), np.ones(len(frequencies))
        for power, values in factors:
            logarithm += (term := power * np.log(values))
            size += np.abs(term) + (abs(power) == 1) / np.abs(values)
        return logarithm, size

    def _coefficients_of(self, count: int, peaks: Complexes, *, phase: bool) -> Floats:
        """The Fourier coefficients of the spectrum 1/|W|², or of the phase function W/W̄."""
        reach = self._reach(peaks)
        arcs = self.cycle * max(math.isqrt(count + reach) // self.cycle, 1)

        def function(angles: Angles) -> Floats | Complexes:
            total = np.zeros(angles(1).shape)
            for power, values in self._factors(angles):
                # A season's values repeat from one of its cycles to the next.
                view = total.reshape(len(total), -1, values.shape[1])
                view -= 2 * power * (np.angle(values) if phase else np.log(np.abs(values)))[:, None]
            return np.exp(-1j * total if phase else total)

        powers = 2 * self._strengths(arcs) * (not phase)
        return fourier_coefficients(function, powers, count, reach, peaks.imag.min(initial=1))

    def _autoregression(self) -> Process:
        def covariances(count: int) -> Floats:
            return self._coefficients_of(count + 1, self._ar_peaks, phase=False)

        order = math.inf if self.singularities or len(self.peaks) else self._order("phi")
        return CovarianceProcess(covariances, self.leading_gap(1) or 0.0, self.cycle, order)

    def first_coefficients(self, count: int) -> Floats:
        factors = ((lag, self._chords[lag], part.factors.phi, part.factors.theta) for lag, part in self._parts.items())
        return -power_series(factors, count + 1)[1:]

    def expansion(self, longest: float) -> Expansion:
        return Expansion(self.first_coefficients(max(int(min(longest, self.known_lags)), _SHORTEST_HEAD)))

    def whitened(self, longest: float) -> Expansion:
        count = int(min(longest, self.known_lags))
        return Expansion(-self._coefficients_of(count + 1, self.process_peaks, phase=True)[1:])

    def transfer(self, frequencies: Frequencies, context: int | None) -> Transfer:
        return cut_transfer(self, super().transfer(frequencies, None), frequencies, context)

    def closed_cut_risk(self, context: int) -> Approximation:
        return cut_risk(self.process, self.first_coefficients, self.cycle, ONE_STEP, context)

    @cached_property
    def spectrum_floor(self) -> float:
        if min(self.singularities.values(), default=0) < 0:
            return 0.0
        # The spectrum dips only at an MA root, or smoothly between two harmonics.
        points = _FLOOR_POINTS * max(self.cycle, 64)
        places = np.sort(np.append(np.pi * (np.arange(points) + 0.5) / points, self.peaks.real + 1e-12))

        def gain(at: Floats) -> Floats:
            return self.log_whitening(Frequencies(0.0, at)).real

        return math.exp(-2 * zoomed_maximum(gain, places, gain(places), most=8))


def cut_transfer(law: Law, whole: Transfer, frequencies: Frequencies, context: int | None) -> Transfer:
    """For a kernel that is known lag by lag, and as a `whole`."""
    if context is None:
        return whole
    if context > LONGEST_CURVE:
        cause = "This law's kernel is cut one lag at a time, which takes too long here."
        raise InputError("out_of_range", "context", cause, f"Give at most {LONGEST_CURVE:,}.")
    head = Expansion(law.first_coefficients(context)).transfer(frequencies, context)
    (total, *_), (kept, *_) = whole.parts, head.parts
    tail = (total - kept) * np.exp(1j * context * frequencies.offsets)
    return Transfer.exact(np.array([total, kept, tail]), (whole.rounding + head.rounding[0]) / (2 * EPSILON))


def _check_season(season: SeasonalTerms, previous: int) -> None:
    require_whole("period", season.period, 2, LONGEST_LISTED_PERIOD)
    if season.period % previous or season.period == previous:
        cause = f"{season.period:g} is not a larger multiple of the period before it, {previous}."
        raise InputError("out_of_range", "period", cause, "List the seasons shortest first, such as 24 and 168.")
    check_memory(season.d, 1)
    for name, terms in (("ar", season.ar), ("ma", season.ma)):
        if len(terms) > HIGHEST_SEASONAL_ORDER:
            raise InputError("too_long", name, f"There are {len(terms)} terms.", "Give at most 2.")
