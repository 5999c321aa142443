"""Long filters distilled into a few states, against balanced truncation and pyMOR's ERA; and plans for hard laws."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pymor.core.logger import set_log_levels
from pymor.reductors.era import ERAReductor, RandomizedERAReductor
from scipy import fft, linalg
from scipy.sparse import linalg as sparse

from benchmarks.timing import timed
from memlaw import (
    Coefficients,
    Cyclic,
    InputError,
    Law,
    Seasonal,
    SeasonalArfima,
    arfima,
    best_error,
    plan,
    state_bounds,
)
from memlaw.numerics.arrays import Floats
from memlaw.outcomes import ceiling

TAPS = (1024, 4096, 16_384, 65_536)
STATES = (8, 16, 32)
LONGEST_DENSE = 1024  # beyond it the methods that factorise the whole Hankel matrix run for many seconds

System = tuple[Floats, Floats, Floats]
Ratios = dict[str, tuple[list[float], list[float]]]  # each rival's times and errors, over memlaw's


def filters(taps: int, rng: np.random.Generator) -> dict[str, Floats]:
    lags = np.arange(1.0, taps + 1)
    places = lags / taps
    # A small network of sines in the lag under a decaying window, as long convolutions are parametrised.
    hidden = np.sin(np.outer(places, rng.normal(0, 30, 16)) + rng.uniform(0, 7, 16))
    implicit = np.sin(hidden @ rng.normal(0, 0.5, (16, 16))) @ rng.normal(size=16) * np.exp(-6 * places)
    rates, frequencies = np.exp(rng.uniform(math.log(8 / taps), 0, 40)), rng.uniform(0, math.pi, 40)
    ringing = sum(np.exp(-r * lags) * np.cos(f * lags) * rng.normal() for r, f in zip(rates, frequencies, strict=True))
    return {
        "power law": lags ** -rng.uniform(0.6, 1.2),
        "implicit": implicit,
        "resonances": np.asarray(ringing),
        "noisy": lags ** -rng.uniform(0.6, 1.2) * np.cos(rng.uniform(0.1, 1) * lags)
        + rng.normal(0, 0.01 / taps**0.5, taps),
    }


def balanced_truncation(values: Floats, states: int) -> System:
    """Of the shift register, whose Gramians make it an eigenproblem of the Hankel matrix: ARPACK, with FFTs."""
    taps = len(values)
    spectrum = fft.rfft(values, 2 * taps)

    def product(vector: Floats) -> Floats:
        return np.asarray(fft.irfft(spectrum * fft.rfft(vector.ravel(), 2 * taps).conj())[:taps])

    vectors = sparse.eigsh(sparse.LinearOperator((taps, taps), product, dtype=float), states, tol=1e-8, rng=0)[1]
    return _projected(values, vectors)


def dense_truncation(values: Floats, states: int) -> System:
    sizes, vectors = np.linalg.eigh(linalg.hankel(values))
    return _projected(values, vectors[:, np.argsort(-np.abs(sizes))[:states]])


def _projected(values: Floats, vectors: Floats) -> System:
    return vectors[1:].T @ vectors[:-1], vectors[0], values @ vectors


def era(reductor: type, values: Floats, states: int) -> System:
    transition, inflow, readout, *_ = reductor(values.reshape(-1, 1, 1), 1).reduce(states).to_matrices()
    return transition, inflow[:, 0], readout[0]


def error_of(system: System, values: Floats) -> float:
    """The sum of the squared errors over all lags. After the filter's end, a Lyapunov equation gives it."""
    transition, state, readout = system
    if np.abs(linalg.eigvals(transition)).max() >= 1:
        return math.inf
    total = 0.0
    for value in values.tolist():
        total, state = total + (value - readout @ state) ** 2, transition @ state
    return float(total + state @ linalg.solve_discrete_lyapunov(transition.T, np.outer(readout, readout)) @ state)


def _distil(name: str, values: Floats, states: int, ratios: Ratios) -> None:
    rivals: dict[str, Callable[[Floats, int], System]] = {
        "truncation by ARPACK": balanced_truncation,
        "randomized ERA": partial(era, RandomizedERAReductor),
    }
    repeats = dict.fromkeys(rivals, 5 if len(values) <= 4096 else 3)
    ours, bounds = timed(lambda: state_bounds(Coefficients(values), states), max(repeats.values()))
    if len(values) <= LONGEST_DENSE:
        rivals |= {"dense truncation": dense_truncation, "ERA": partial(era, ERAReductor)}
    print(f"{len(values):6} {name:10} {states:2} states: {ours * 1e3:6.1f} ms, risk {bounds.upper:.3g}", flush=True)
    for rival, call in rivals.items():
        spent, system = timed(partial(call, values, states), repeats.get(rival, 1))
        seconds, errors = ratios.setdefault(rival, ([], []))
        seconds.append(spent / ours)
        errors.append(error_of(system, values) / ceiling(bounds.upper))


def _plans(rng: np.random.Generator) -> None:
    lags, strengths = np.arange(1.0, 1001), rng.uniform(0.05, 0.35, 4).round(2)
    laws = {
        "ARFIMA": arfima(strengths[0], ar=[0.5], ma=[-0.3]),
        "weekly poles": Cyclic([(2 * math.pi * k / 7, d) for k, d in enumerate(strengths)]),
        "period 52": Seasonal(strengths[1], 52),
        "1,000 taps": Coefficients(lags ** -(0.6 + strengths[2])),
    }
    plan(arfima(0.3, ar=[0.5]), 1e-3)  # loads what the plans need
    for name, law in laws.items():
        for tolerance in (1e-3, 1e-6):
            seconds, outcome = timed(partial(_states_needed, law, tolerance))
            print(f"plan for {name:12} at {tolerance:g}: {seconds * 1e3:5.0f} ms, {outcome}")
    strong = 0.45 - strengths[0] / 2
    hourly = SeasonalArfima(0.3, [{"period": 24, "d": strengths[1]}], ar=[0.5])
    for name, law in {"ARFIMA": arfima(strong, ar=[0.5]), "hourly": hourly}.items():
        for lead in (96, 720, 10_000):
            for predict in ("value", "path"):
                tolerance = 1e-3 * best_error(law, lead=lead, predict=predict)
                seconds, outcome = timed(partial(_states_needed, law, tolerance, lead=lead, predict=predict))
                print(f"plan for {name:12}, {predict} at {lead}: {seconds * 1e3:5.0f} ms, {outcome}")


def _states_needed(law: Law, tolerance: float, **ahead: Any) -> str:
    try:
        return f"{plan(law, tolerance, **ahead).state.modes} states"
    except InputError as error:
        return error.code


def run(seed: int) -> None:
    set_log_levels({"pymor": "ERROR"})
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    state_bounds(Coefficients(rng.normal(size=200)), 4)  # loads the compiled code
    for taps in TAPS:
        ratios: Ratios = {}
        for name, values in filters(taps, rng).items():
            for states in STATES:
                _distil(name, values, states, ratios)
        for rival, (seconds, errors) in ratios.items():
            spread = f"{min(seconds):.1f} to {max(seconds):.1f} times as long (median {np.median(seconds):.1f})"
            print(f"{taps} taps, {rival}: {spread}, and {min(errors):.3f} to {max(errors):.1f} times the error")
    _plans(np.random.default_rng(seed))
