"""The best kernel for any law or horizon: balanced truncation, then a local search over real and complex modes."""

import bisect
import math
from collections.abc import Iterator
from functools import cache, cached_property, partial

import numpy as np

from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.law import Law
from memlaw.outcomes import Unresolved, ceiling, scaled
from memlaw.risk.error import KernelError
from memlaw.risk.excess import zero_memory_risk
from memlaw.risk.spectral import spectral_risk
from memlaw.state.optimal.designer import MOST_MODES, Designer, Scored, least_risky, slowest_first
from memlaw.state.optimal.fitting import Fit, Fitter
from memlaw.state.optimal.samples import PenalisedSamples, samples_of
from memlaw.state.optimal.weighted_hankel import WeightedHankel

_REACH_FACTOR = 1000  # each level's Hankel matrix reaches this factor further
_DEEPEST_LEVEL = 10  # which reaches the lag 1e30
_USUAL_GAIN = 1.5  # the factor by which a search is expected to beat its start; it only steers `guess`
_SLIGHT_PENALTY = 1e-9  # on the weights, where they cancel so much that the risk is lost in rounding
_POOR_SHARE = 0.1  # a fit that leaves this share of the zero-memory risk is also grown from a smaller one
_MOST_GROWN = 16  # states up to which that is tried
_LONGEST_GROWN = 128  # and the law's degree up to which it is


class GeneralDesigner(Designer):
    def __init__(self, law: Law, horizon: int | None = None) -> None:
        self._law, self._horizon = law, horizon
        self._level = cache(self._hankel_at)
        self._best = cache(self._search)

    def _hankel_at(self, level: int) -> tuple[WeightedHankel, float]:
        """The matrix out to a lag that grows with the level, and the energy of the lags that it leaves out."""
        rows = max(_REACH_FACTOR**level, self._law.degree)
        kernel = self._law.whitened(2 * rows)
        if self._horizon and self._horizon < 2 * rows:
            return WeightedHankel(kernel, (self._horizon + 1) // 2), 0.0
        return WeightedHankel(kernel, rows), kernel.tail_energy(rows).value

    def hankel(self, states: int) -> WeightedHankel:
        """A matrix that reaches far enough for so many states."""
        for level in range(1, _DEEPEST_LEVEL + 1):
            hankel, left_out = self._level(level)
            if left_out <= 0.01 * max(hankel.lower(states), 1e-26 * hankel.lower(0)):
                break
        return hankel

    def lower(self, states: int) -> float:
        return 0.0 if states >= self._law.rank else self.hankel(states).lower(states)

    def guess(self, risk: float) -> int:
        """By the risk of the truncation, which the search lowers only a little."""

        def is_enough(states: int) -> bool:
            if self.lower(states) > risk:
                return False
            start = self.hankel(states).truncated(states)
            return self.fitter(start).weighted(start).risk <= _USUAL_GAIN * risk or start.states < states

        most = 1
        while most < MOST_MODES and not is_enough(most):
            most *= 2
        return most // 2 + 1 + bisect.bisect(range(most // 2 + 1, most), False, key=is_enough)

    def best(self, states: int) -> Scored:
        return self._best(states)

    def practical(self, states: int, allowed_risk: float) -> Scored:
        """A kernel that ends, or has a repeated decay, is best approached by huge weights of opposite signs."""
        best = self.best(states)
        kernel = best.kernel
        size = np.abs(kernel.coefficients(4096)).max()
        plain = self.fitter(kernel)
        for penalty in 10.0 ** np.arange(-1.5, -9, -1):
            if kernel.gain * penalty < 3 * size:
                break
            if ceiling((scored := self.score(_regularised(plain, kernel, penalty))).risk) <= allowed_risk:
                return scored
        return best

    def score(self, kernel: Modes) -> Scored:
        kernel = slowest_first(kernel[kernel.weights != 0])
        if not len(kernel):
            return Scored(NO_MODES, scaled(zero_memory_risk(self._law, self._horizon), 1 / self._law.variance))
        # Score the kernel as a user will read it back.
        weights, phases = kernel.polar
        kernel = Modes.from_complex(weights * np.exp(1j * phases), kernel.rates, kernel.frequencies)
        error = KernelError(self._law, kernel, self._horizon, cuts_law=bool(self._horizon))
        return Scored(kernel, spectral_risk(error))

    def fitter(self, near: Modes) -> Fitter:
        slowest = 1e-9 / self._horizon if self._horizon else 1e-40
        near = Modes(near.weights, np.maximum(near.rates, slowest), near.frequencies)
        return Fitter(samples_of(self._law, self._horizon, near), slowest)

    def _search(self, states: int) -> Scored:
        law = self._law
        if states >= law.rank and not law.degree:
            return Scored(law.expansion(1).modes, 0.0)
        searched = self._from_truncation(states)
        if 1 < states <= _MOST_GROWN and self._is_poor(searched):
            searched = least_risky(searched, self._grown(states), self._best(states - 1))
        if (lags := min(law.window.order, self._horizon or math.inf)) > states:
            return searched
        # No modes make a delay line, but those on a small circle come as close as rounding lets them.
        angles = np.pi * (2 * np.arange(lags // 2 + 1) / lags)
        ring = Modes(np.ones(len(angles)), np.full(len(angles), 0.1 if lags == self._horizon else 18 / lags), angles)
        return least_risky(searched, self.score(self.fitter(ring).weighted(ring).modes))

    def _is_poor(self, scored: Scored) -> bool:
        """Far too few states leave many local minima, and a truncation can land in one that fewer states beat."""
        return self._law.degree <= _LONGEST_GROWN and ceiling(scored.risk) > _POOR_SHARE * self._zero_risk

    @cached_property
    def _zero_risk(self) -> float:
        return ceiling(self.score(NO_MODES).risk)

    def _grown(self, states: int) -> Scored:
        fewer = self._best(states - 1).kernel
        fitter = self.fitter(fewer)
        return self.polished(with_another(fitter, fitter.weighted(fewer), (0.0, math.pi)).modes)

    def _from_truncation(self, states: int) -> Scored:
        hankel = self.hankel(states + 2)
        if not hankel.rank:
            return self.score(NO_MODES)
        fitter = self.fitter(hankel.truncated(states) + hankel.truncated(states + 2))
        starts = sorted(_starts(fitter, hankel, states))
        fits = [fitter.improved(start, steps=12) for start in starts[:3] if start.risk <= 30 * starts[0].risk]
        return self.polished(min(fits).modes)

    def polished(self, start: Modes) -> Scored:
        fitter = self.fitter(start)
        first = fitter.weighted(start)
        fit = fitter.resumed(reshaped(fitter, fitter.improved(first)))
        scored = self.score(fit.modes)
        if isinstance(scored.risk, Unresolved) or scored.risk > 1.001 * fit.risk:
            # The search left the region that its samples resolve, or its weights have begun to cancel.
            again = self.score(self.fitter(fit.modes).weighted(fit.modes).modes)
            scored = least_risky(scored, again, self.score(first.modes))
            if isinstance(scored.risk, Unresolved) and fit.risk > _SLIGHT_PENALTY**2 * np.sum(fitter.samples.target**2):
                return least_risky(scored, self.score(_regularised(fitter, fit.modes, _SLIGHT_PENALTY)))
        return scored


def _regularised(plain: Fitter, kernel: Modes, penalty: float) -> Modes:
    """A kernel near this one that pays for the size of its weights."""
    fitter = Fitter(PenalisedSamples(plain.samples, len(kernel), penalty), plain.slowest)
    starts = [Modes(kernel.weights, np.minimum(kernel.rates, fastest), kernel.frequencies) for fastest in (2, 40)]
    return fitter.resumed(min(fitter.improved(fitter.weighted(start)) for start in starts)).modes


def _starts(fitter: Fitter, hankel: WeightedHankel, states: int) -> Iterator[Fit]:
    """Truncations of about this order, brought to it. Odd and even orders often differ in which modes they pair."""
    states = min(states, hankel.rank)
    yield fitter.weighted(hankel.truncated(states))
    for order in (states - 1, states + 1, states + 2):
        if 0 < order <= hankel.rank:
            fit = fitter.weighted(hankel.truncated(order))
            while fit.modes.states > states:
                fit = _without_weakest(fitter, fit)
            yield with_another(fitter, fit, (0.0, math.pi)) if fit.modes.states < states else fit


def _without_weakest(fitter: Fitter, fit: Fit) -> Fit:
    modes = fit.modes
    strengths = np.linalg.norm((fitter.samples.basis(modes)[0] * modes.weights).real, axis=0)
    return min(fitter.weighted(modes[np.arange(len(modes)) != index]) for index in np.argsort(strengths)[:3])


def with_another(fitter: Fitter, fit: Fit, frequencies: tuple[float, ...]) -> Fit:
    """The fit with the one real mode that helps it most."""
    slowest = max(fit.modes.rates.min(initial=1) * 1e-3, fitter.slowest)
    rates = np.geomspace(slowest, max(20, slowest), 60)
    choices = Modes(np.ones(60 * len(frequencies)), np.tile(rates, len(frequencies)), np.repeat(frequencies, 60))
    columns = fitter.samples.basis(choices)[0].real
    new = fit.unexplained(columns)
    gains = np.abs(fit.residuals @ new) / (np.linalg.norm(new, axis=0) + 1e-12 * np.linalg.norm(columns, axis=0))
    return fitter.weighted(fit.modes + choices[gains.argmax(keepdims=True)])


def reshaped(fitter: Fitter, fit: Fit) -> Fit:
    """Steps cannot turn two real modes into a pair, or back, or take a decay through 0. Try that where they stall."""
    for _ in range(4):
        trials = map(partial(fitter.improved, steps=30), map(fitter.weighted, _neighbours(fit.modes)))
        better = next((trial for trial in trials if trial.risk < 0.999 * fit.risk), None)
        if better is None:
            break
        fit = better
    return fit


def _neighbours(modes: Modes) -> Iterator[Modes]:
    modes = modes[np.lexsort((modes.rates, modes.frequencies))]
    indices = np.arange(len(modes))
    for index, (rate, frequency) in enumerate(zip(modes.rates.tolist(), modes.frequencies.tolist(), strict=True)):
        end = math.pi * round(frequency / math.pi)
        spread = 0.2 * min(rate, 1)
        if modes.paired[index]:
            if abs(frequency - end) < spread:
                yield modes[indices != index] + Modes(np.ones(2), rate + np.array([-spread, spread]), np.full(2, end))
        elif index and modes.frequencies[index - 1] == frequency and rate - modes.rates[index - 1] < spread:
            pair = Modes(np.ones(1), np.array([rate]), np.array([abs(end - spread)]))
            yield modes[(indices != index) & (indices != index - 1)] + pair
        elif rate > 7:
            yield modes[indices != index] + Modes(np.ones(1), np.array([4.0]), np.array([math.pi - end]))
