"""The best kernel for any law or horizon: balanced truncation, then a local search over real and complex modes."""

import bisect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from memlaw.errors import InputError
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.laplace import one_signed
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import ceiling, scaled, unless_rounded_away
from memlaw.risk.error import KernelError
from memlaw.risk.excess import zero_memory_risk
from memlaw.risk.lag_sum import LONGEST_SHORT, LONGEST_SUMMED, finite_lags, lag_risk
from memlaw.risk.spectral import spectral_risk
from memlaw.state.optimal.close_bound import close_bound
from memlaw.state.optimal.designer import MOST_MODES, Designer, Scored, least_risky, never_rising, slowest_first
from memlaw.state.optimal.fitting import Fit, Fitter
from memlaw.state.optimal.levels import Levels
from memlaw.state.optimal.moves import Fitted, exchanged, grown, is_near, reshaped, resized
from memlaw.state.optimal.one_signed import OneSignedDesigner
from memlaw.state.optimal.samples import PenalisedSamples, Samples, samples_of
from memlaw.state.optimal.weighted_hankel import ProjectedHankel

if TYPE_CHECKING:
    from memlaw.state.optimal.long_filter import FilterFitter

SAMPLING_ERROR = 1.02  # a risk on samples exceeds the true one by less than this factor

_USUAL_RATIO = 8.0  # of a risk to its lower bound; it only steers `guess`
_MOST_GUESSES = 8  # after which a plan bisects
_SLIGHT_PENALTY = 1e-9  # on the weights, where they cancel so much that the risk is lost in rounding
_NEAR_ROUNDING = 1e-14  # a risk below this share of the zero-memory one may be lost in rounding,
_ROUNDING = 1e-24  # and below this one it is
_HOPELESS_RIVAL = 10  # a kernel for all lags with so many times the risk is no start for a horizon
_NEAR_MISS = 1.15  # a plan tries exchanges where its first fit misses by less than this factor
_POOR_SHARE = 0.05  # a fit that leaves this share of the zero-memory risk is also grown from a smaller one
_MOST_GROWN = 16  # states up to which the search takes the most trouble
_MOST_ROWS = 10_000  # of the samples, up to which other starts are affordable
_MOST_WORK = 1.5e7  # rows·states^1.5, at which a search takes about five minutes and up to 1.5 GB


class GeneralDesigner(Designer):
    def __init__(self, law: Law, horizon: int | None = None) -> None:
        self._law, self._horizon, self._levels = law, horizon, Levels(law, horizon)
        # Each stage of a search, as a fit on samples and then with its kernel scored.
        self._first, self._further = cache(self._from_truncations), cache(self._from_other_starts)
        self._quick, self._thorough = cache(self._search), cache(self._search_further)

    # Bounds

    def hankel(self, states: int) -> ProjectedHankel:
        """A matrix that reaches far enough for so many states."""
        return self._levels.fine(states)

    def _suited(self, hankel: ProjectedHankel, states: int) -> ProjectedHankel:
        """Only where the search is very quick does a smaller matrix pay for its weaker bound."""
        return hankel.suited(states if self._filter_fitter else math.inf)

    def _coarse(self, states: int) -> ProjectedHankel:
        return self._suited(self._levels.coarse(states), states)

    def lower(self, states: int) -> float:
        if states >= self._law.rank:
            return 0.0
        # A long filter's matrix grows with the states, and that must not make the bound rise.
        counts = range(min(states, 1), states + 1) if self._filter_fitter else [states]
        return max(min(self._suited(self.hankel(count), count).lower(count) for count in counts), self._close(states))

    @cached_property
    def _close(self) -> Callable[[int], float]:
        law = self._law
        readout = law.lead.readout if len(law.lead) > 1 else None
        return close_bound(law.one_step, self._horizon, readout, is_path=law.lead.is_path) or (lambda _: 0.0)

    def quick_lower(self, states: int) -> float:
        return 0.0 if states >= self._law.rank else self._coarse(states).estimate(states)

    def fewest_possible(self, risk: float, enough: int) -> int:
        coarse = self._levels.coarse(enough).suited(2 * enough + 40)
        fewest = 1 + bisect.bisect(range(1, enough), False, key=lambda count: coarse.lower(count) <= risk)
        while fewest < enough and self.lower(fewest) > risk:
            fewest += 1
        return fewest

    # Plans

    def guess(self, risk: float) -> int:
        """Risks fall with the states much as their bounds do, so each fit says where to try next."""
        low, high, wanted, last = 0, MOST_MODES + 1, risk / _USUAL_RATIO, (0.0, 0.0)
        for _ in range(_MOST_GUESSES):
            count = low + 1
            while count < high - 1 and self.quick_lower(count) > wanted:
                count += 1
            found, bound = self._first(count), self.quick_lower(count)
            if not (found.risk > 0 and bound > 0) or found.modes.states < count:
                return count
            low, high = (low, count) if found.risk <= risk else (count, high)
            if high - low == 1:
                break
            is_second = 0 < last[0] != bound
            slope = math.log(found.risk / last[1]) / math.log(bound / last[0]) if is_second else 1.0
            wanted, last = bound * min(risk / found.risk, 1e30) ** (1 / min(max(slope, 0.5), 2)), (bound, found.risk)
        return min(high, MOST_MODES)

    def meets(self, states: int, risk: float) -> bool:
        is_hopeful = states >= self._last_lag or self._first(states).risk <= _NEAR_MISS * risk
        return is_hopeful and ceiling(self.attempt(states, risk).risk) <= risk

    def is_exhausted(self, states: int) -> bool:
        fit = self._first(states)
        is_stuck = fit.modes.states < states and not states < self._last_lag <= MOST_MODES
        return (fit.risk < _NEAR_ROUNDING * self._energy or is_stuck) and super().is_exhausted(states)

    def attempt(self, states: int, risk: float = math.inf) -> Scored:
        quick = self._quick(states)
        return quick if ceiling(quick.risk) <= risk else self._thorough(states)

    def practical(self, states: int, allowed_risk: float) -> Scored:
        """A kernel that ends, or has a repeated decay, is best approached by huge weights of opposite signs."""
        found = self.attempt(states, allowed_risk)
        kernel = found.kernel
        size = np.abs(kernel.coefficients(4096)).max()
        plain = cache(lambda: self.fitter(kernel))
        for penalty in 10.0 ** np.arange(-1.5, -9, -1):
            if kernel.gain * penalty < 3 * size:
                break
            scored = self.score(_regularised(plain(), kernel, penalty))
            if ceiling(scored.risk) <= allowed_risk * (1 - 1e-9):
                return scored
        return found

    # Kernels

    def best(self, states: int) -> Scored:
        lower = self._coarse(states).estimate if self._filter_fitter else self.quick_lower
        return never_rising(self._thorough, lower, states, self._foreseen)

    def _foreseen(self, states: int) -> float:
        """A fit knows its risk well enough that most need no scoring."""
        if self._horizon or states >= self._law.rank:
            return 0.0
        risk, doubt = self._further(states).risk, 1 + 1e-6 if self._filter_fitter else SAMPLING_ERROR
        return risk / doubt if risk > _NEAR_ROUNDING * self._energy else 0.0

    @cached_property
    def _energy(self) -> float:
        """Roughly the zero-memory risk."""
        return float(self._lags @ self._lags) if self._lags is not None else self.quick_lower(0)

    @cached_property
    def _lags(self) -> Floats | None:
        """The law's kernel as far as it counts, if its risk is a plain sum over so few lags."""
        law, horizon = self._law, self._horizon
        if (lags := finite_lags(law)) is not None:
            return lags[:horizon]
        return law.first_coefficients(horizon) if horizon and horizon <= LONGEST_SUMMED else None

    def score(self, kernel: Modes) -> Scored:
        kernel = slowest_first(kernel[kernel.weights != 0])
        if not len(kernel):
            return Scored(NO_MODES, scaled(zero_memory_risk(self._law, self._horizon), 1 / self._law.variance))
        return self._scored(kernel)

    def _scored(self, kernel: Modes) -> Scored:
        # Score the kernel as a user will read it back.
        weights, phases = kernel.polar
        kernel = Modes.from_complex(weights * np.exp(1j * phases), kernel.rates, kernel.frequencies)
        if self._lags is not None:
            risk = lag_risk(self._lags, kernel, self._horizon)
            if risk.is_within(1e-9) or self._law.degree > LONGEST_SHORT:
                return Scored(kernel, unless_rounded_away(risk.value, risk.error))
        error = KernelError(self._law, kernel, self._horizon, cuts_law=bool(self._horizon))
        return Scored(kernel, spectral_risk(error))

    def fitter(self, near: Modes) -> Fitter:
        slowest, resolution = (1e-9 / self._horizon, 0.3 / self._horizon) if self._horizon else (1e-40, 0.0)
        near = Modes(near.weights, np.maximum(near.rates, slowest), near.frequencies)
        return Fitter(self._samples(near), slowest, resolution=resolution)

    def _samples(self, near: Modes) -> Samples:
        return samples_of(self._law, self._horizon, near)

    @cached_property
    def _filter_fitter(self) -> "FilterFitter | None":
        if self._horizon or self._lags is None or len(self._lags) <= LONGEST_SHORT:
            return None
        # Imported here because loading numba takes longer than most answers.
        from memlaw.state.optimal.long_filter import FilterFitter

        return FilterFitter(self._lags)

    def _from_truncations(self, states: int) -> Fitted:
        """From truncations of about this order. Odd and even orders often differ in which modes they pair."""
        if self._filter_fitter:
            return self._filter_fitter.fitted(self._coarse(states).starts(states))
        hankel = self._coarse(states + 2)
        states = min(states, hankel.rank)
        truncations = [hankel.truncated(order) for order in range(max(states - 1, 1), min(states + 2, hankel.rank) + 1)]
        fitter = self.fitter(truncations[-1] if truncations else NO_MODES)
        if states > (most := int((_MOST_WORK / len(fitter.samples.target)) ** (2 / 3))):
            cause = f"Its spectrum has so much detail that a search for {states} states would take too long."
            remedy = f"Ask for at most {most} states, or a tolerance that they meet. Or give it fewer lags or modes."
            raise InputError("too_long", "law", cause, remedy)
        starts = sorted(resized(fitter, fitter.weighted(each), states) for each in truncations or [NO_MODES])
        hopeful = [start for start in starts[:3] if start.risk <= 30 * starts[0].risk]
        return self.converged(min(fitter.improved(start, steps=3, progress=1e-2) for start in hopeful).modes)

    def converged(self, start: Modes, progress: float = 1e-3) -> Fit:
        """A local minimum near these modes, with a risk that comes from samples that resolve it."""
        steps = 30 if progress >= 1e-3 else 150
        fitter = self.fitter(start)
        fit = reshaped(fitter, fitter.improved(fitter.weighted(start), steps=steps, progress=progress))
        fit = fitter.resumed(fit, progress=3 * progress)
        if not (self._horizon or is_near(fit.modes, start)):
            fitter = self.fitter(fit.modes)
            fit = fitter.improved(fitter.weighted(fit.modes), steps=5, progress=10 * progress)
        return fit

    def checked(self, fit: Fitted) -> Scored:
        """Its kernel, scored. Where the weights cancel too much for that, a kernel with smaller ones."""
        scored = self.score(fit.modes)
        if not len(fit.modes) or ceiling(scored.risk) <= max(
            SAMPLING_ERROR * fit.risk, _SLIGHT_PENALTY**2 * self._energy
        ):
            return scored
        # A long filter's search can merge decays, which modes cannot hold.
        modes = fit.modes if isinstance(fit, Fit) else self.converged(fit.modes).modes
        others = modes, _regularised(self.fitter(modes), modes, _SLIGHT_PENALTY), NO_MODES
        return least_risky(scored, *map(self.score, others))

    @cached_property
    def _last_lag(self) -> float:
        return min(self._law.window.order, self._horizon or math.inf)

    def _search(self, states: int) -> Scored:
        law = self._law
        if states >= law.rank and not law.degree and not law.lead.is_path:
            return Scored(law.expansion(1).modes, 0.0)
        searched = self.checked(self._first(states))
        if (lags := self._last_lag) > states:
            return searched
        # No modes make a delay line, but those on a small circle come as close as rounding lets them.
        angles = np.pi * (2 * np.arange(lags // 2 + 1) / lags)
        ring = Modes(np.ones(len(angles)), np.full(len(angles), 0.1 if lags == self._horizon else 18 / lags), angles)
        return least_risky(searched, self.score(self.fitter(ring).weighted(ring).modes))

    @cached_property
    def _endless(self) -> Designer | None:
        """The designer for all lags, whose kernels serve a horizon too."""
        with suppress(InputError):
            if self._horizon and self._law.has_finite_energy:
                mixture = one_signed(self._law)
                return OneSignedDesigner(mixture) if mixture else GeneralDesigner(self._law)
        return None

    def _from_other_starts(self, states: int) -> Fitted:
        """The first fit, unless exchanging some of its modes, or growing a smaller kernel, finds a better one."""
        first = self._first(states)
        is_small, is_poor = states <= _MOST_GROWN, first.risk > _POOR_SHARE * self._energy
        if self._filter_fitter or first.risk <= _ROUNDING * self._energy or not (is_small or first.modes.paired.any()):
            return first
        fitter = self.fitter(first.modes)
        if len(fitter.samples.target) > _MOST_ROWS:
            return first
        fit = start = fitter.weighted(first.modes)
        if is_small and is_poor:
            # Far too few states leave many local minima, and the best one often extends that of fewer states.
            for fewer in range(max(states - 2, 0), states):
                smaller = fitter.weighted(self._further(fewer).modes if fewer else NO_MODES)
                fit = min(fit, grown(fitter, smaller, states))
        if first.modes.frequencies.any():
            fit = exchanged(fitter, fit, 3 if is_small else 1)
        if fit is start and not is_small:
            return first
        found = self.converged(fit.modes, 1e-3 if not is_small else 1e-7 if is_poor else 1e-5)
        return found if found.risk < first.risk else first

    def _search_further(self, states: int) -> Scored:
        best = self._quick(states)
        if best.risk == 0:
            return best
        if (fit := self._further(states)) is not self._first(states):
            best = least_risky(best, self.checked(fit))
        if self._endless:
            best = least_risky(best, rival := self.score(self._endless.best(states).kernel))
            if isinstance(best.risk, float) and ceiling(rival.risk) < _HOPELESS_RIVAL * best.risk:
                best = least_risky(best, self.checked(self.converged(rival.kernel)))
        return best


def _regularised(plain: Fitter, kernel: Modes, penalty: float) -> Modes:
    """A kernel near this one that pays for the size of its weights."""
    fitter = replace(plain, samples=PenalisedSamples(plain.samples, len(kernel), penalty))
    fastest = kernel.rates.max()
    caps = (fastest, min(fastest / 2, 2))
    starts = (Modes(kernel.weights, np.minimum(kernel.rates, cap), kernel.frequencies) for cap in caps)
    return fitter.resumed(min(fitter.improved(fitter.weighted(start), steps=30) for start in starts)).modes
