"""Changes to a fit that steps on its decays cannot make: modes added, dropped, exchanged, paired or split."""

import math
from collections.abc import Iterator
from typing import Protocol, TypeVar

import numpy as np

from memlaw.kernels.modes import Modes
from memlaw.numerics.arrays import Floats
from memlaw.state.optimal.fitting import Fit, Fitter

_WORTHWHILE = 0.999  # a move is kept if it leaves less than this share of the risk
_HOPELESS = 1.5  # a trial with so many times the known risk after a few steps is given up
_MOST_ROUNDS = 4
_PAIR_RATES = (1.0, 0.4, 0.15, 0.06)  # of the pairs on offer, whose frequencies are about a rate apart
_OFFERS = 3  # so many different pairs are tried


class Fitted(Protocol):
    risk: float

    @property
    def modes(self) -> Modes: ...


F = TypeVar("F", bound=Fitted)


class Improver(Protocol[F]):
    def weighted(self, modes: Modes) -> F: ...

    def improved(self, fit: F, *, steps: int = ..., progress: float = ...) -> F: ...


def _gains(fitter: Fitter, fit: Fit, choices: Modes) -> Floats:
    """By how much each of these modes would lower the risk."""
    columns, count = fitter.samples.columns(choices)[0], len(choices)
    new = fit.unexplained(columns)
    new /= np.sqrt(np.einsum("ij,ij->j", new, new) + 1e-24 * np.einsum("ij,ij->j", columns, columns) + 1e-300)
    pulls = new.T @ fit.residuals.reshape(len(new), -1)
    gains, pairs = np.sum(pulls[:count] ** 2, axis=1), choices.paired
    overlaps = np.einsum("ij,ij->j", new[:, :count][:, pairs], new[:, count:])[:, None]
    gains[pairs] += np.sum((pulls[count:] - overlaps * pulls[:count][pairs]) ** 2 / (1 + 1e-12 - overlaps**2), axis=1)
    return np.asarray(gains)


def with_another(fitter: Fitter, fit: Fit, frequencies: tuple[float, ...], count: int = 60) -> Fit:
    """The fit with the one real mode that helps it most, out of `count` at each frequency."""
    slowest = max(fit.modes.rates.min(initial=1) * 1e-3, fitter.slowest)
    rates = np.tile(np.geomspace(slowest, max(20, slowest), count), len(frequencies))
    choices = Modes(np.ones(len(rates)), rates, np.repeat(frequencies, count))
    return fitter.weighted(fit.modes + choices[_gains(fitter, fit, choices).argmax(axis=0, keepdims=True)])


def with_other_pairs(fitter: Fitter, fit: Fit) -> Iterator[Fit]:
    """The fit with each of the few pairs that help it most, and are unlike each other."""
    rows = [(rate, angle) for rate in _PAIR_RATES for angle in np.arange(rate / 2, math.pi, rate)]
    # Beside a mode that is there already, slower pairs are worth a try too.
    for rate, angle in zip(fit.modes.rates.tolist(), fit.modes.frequencies.tolist(), strict=True):
        rows += [(rate * factor, angle) for factor in (0.1, 10) if 0 < angle < math.pi and rate < _PAIR_RATES[-1]]
        rows += [(rate, angle + side * 2 * rate) for side in (-1, 1) if 0 < angle + side * 2 * rate < math.pi]
    rates, angles = np.array(rows).T
    choices = Modes(np.ones(len(rates)), np.maximum(rates, fitter.slowest), angles)
    gains = _gains(fitter, fit, choices)
    for _ in range(_OFFERS):
        best = gains.argmax(axis=0, keepdims=True)
        yield fitter.weighted(fit.modes + choices[best])
        gains[np.abs(choices.peaks - choices.peaks[best]) <= 2 * np.minimum(rates, rates[best])] = -1


def without(fitter: Fitter, fit: Fit, index: int) -> Fit:
    return fitter.weighted(fit.modes[np.arange(len(fit.modes)) != index])


def resized(fitter: Fitter, fit: Fit, states: int) -> Fit:
    """Without its weakest modes, or with more real ones."""
    while (excess := fit.modes.states - states) > 0:
        fit = without(fitter, fit, int(np.argmin(fit.losses() / (1 + fit.modes.paired * (excess > 1)))))
    for _ in range(states - fit.modes.states):
        fit = with_another(fitter, fit, (0.0, math.pi), 20)
    return fit


def exchanged(fitter: Fitter, fit: Fit, effort: int) -> Fit:
    """Try new modes in place of each of the `effort` weakest, in up to as many rounds."""
    states = fit.modes.states

    def starts() -> Iterator[Fit]:
        for index in np.argsort(fit.losses())[:effort]:
            fewer = without(fitter, fit, index)
            yield resized(fitter, fewer, states)
            if fewer.modes.states == states - 1 > 0:
                fewer = without(fitter, fewer, int(np.argmin(fewer.losses())))
            if fewer.modes.states <= states - 2:
                fewer = fitter.improved(resized(fitter, fewer, states - 2), steps=3)
                yield from with_other_pairs(fitter, fewer)

    for _ in range(effort):
        if not (best := _best_from(fitter, starts(), fit)).risk < _WORTHWHILE * fit.risk:
            break
        fit = best
    return fit


def grown(fitter: Fitter, fit: Fit, states: int) -> Fit:
    """With a real mode more, or where the states allow it a pair."""
    if states - fit.modes.states > 1:
        return _best_from(fitter, with_other_pairs(fitter, fit), fit)
    return _best_from(fitter, (with_another(fitter, fit, (end,), 20) for end in (0.0, math.pi)), fit)


def _best_from(fitter: Fitter, starts: Iterator[Fit], known: Fit) -> Fit:
    """A few steps from each start show which ones are worth following."""
    trials = _unlike(sorted(fitter.improved(start, steps=4, progress=1e-2) for start in starts), known)
    hopeful = [trial for trial in trials[:2] if trial.risk < _HOPELESS * known.risk]
    return min([known, *(reshaped(fitter, fitter.improved(each, steps=30, progress=1e-3)) for each in hopeful)])


def _unlike(trials: list[Fit], known: Fit) -> list[Fit]:
    """Without those that are on their way to a minimum that is known, or that an earlier one is heading for."""
    kept = [known]
    for trial in trials:
        if not any(is_near(trial.modes, other.modes) for other in kept):
            kept.append(trial)
    return kept[1:]


def is_near(first: Modes, second: Modes) -> bool:
    """Whether each mode has one of the other kernel within half its width."""
    distances = np.abs(first.peaks[:, None] - second.peaks).min(axis=1, initial=np.inf)
    return len(first) == len(second) and bool((distances < 0.5 * first.rates).all())


def reshaped(fitter: Improver[F], fit: F) -> F:
    """Steps cannot turn two real modes into a pair, or back, or take a decay through 0. Try that where they stall."""
    for _ in range(_MOST_ROUNDS):
        trials = (fitter.improved(fitter.weighted(each), steps=20, progress=1e-3) for each in _neighbours(fit.modes))
        better = next((trial for trial in trials if trial.risk < _WORTHWHILE * fit.risk), None)
        if better is None:
            break
        fit = better
    return fit


def _neighbours(modes: Modes) -> Iterator[Modes]:
    order = np.lexsort((modes.rates, modes.frequencies))
    rates, frequencies = modes.rates[order].tolist(), modes.frequencies[order].tolist()
    for place, (rate, frequency) in enumerate(zip(rates, frequencies, strict=True)):
        end = math.pi * round(frequency / math.pi)
        spread = 0.2 * min(rate, 1)
        if frequency != end:
            if abs(frequency - end) < spread:
                reals = Modes(np.ones(2), rate + np.array([-spread, spread]), np.full(2, end))
                yield modes[np.delete(order, place)] + reals
        elif place and frequencies[place - 1] == frequency and rate - rates[place - 1] < spread:
            pair = Modes(np.ones(1), np.array([rate]), np.array([abs(end - spread)]))
            yield modes[np.delete(order, [place - 1, place])] + pair
        elif rate > 7:
            yield modes[np.delete(order, place)] + Modes(np.ones(1), np.array([4.0]), np.array([math.pi - end]))
