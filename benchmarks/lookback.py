"""The look-back window that memlaw predicts for a learned linear model, beside a grid search for it."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import memlaw
from benchmarks.seasons import DATA, dated
from memlaw.series.holdout import Holdout
from memlaw.series.lookback.held_out import LinearFits
from memlaw.series.lookback.window import LADDER
from memlaw.series.target import Target

_SERIES_A_ROW = 20
_LONGEST = 1440


class Case(NamedTuple):
    name: str
    law: memlaw.Law
    length: int
    lead: int
    predict: Any = "path"
    differences: int = 0
    profile: float = 0.0


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)
    memlaw.look_back(rng.normal(size=500).cumsum() + np.resize([3, 0, -3, 0], 500))
    print(
        "  The test error with memlaw's window, and its excess over the grid's: chosen by validation, best on average,"
    )
    print("  and best in hindsight for each series. Then seconds: memlaw, also with held-out errors, and the grid.")
    for case in _cases(rng):
        total = case.length + case.length // 3
        paths = memlaw.simulate(case.law, total, _SERIES_A_ROW, seed=rng.integers(2**31), differences=case.differences)
        hours = 2 * np.pi * np.arange(total) / 24
        paths = paths.values + case.profile * (np.sin(hours) + 0.5 * np.cos(2 * hours) + 0.25 * np.sin(3 * hours))
        _compare(case.name, list(paths), case.length, case.length, case.lead, case.predict)
    if DATA.exists():
        table = dated("ETTh1.csv")[:14_400]
        table = (table - table[:8640].mean()) / table[:8640].std(ddof=0)
        for lead in (96, 720):
            _compare("ETTh1", [each for _, each in table.items()], 8640, 11_520, lead, "path")
            _compare("Victoria", [dated("victoria_load.csv")["demand"] / 1000], 17_544, 17_544, lead, "path")


def _cases(rng: np.random.Generator) -> Iterator[Case]:
    weak, strong, ar = rng.uniform(0.15, 0.25), rng.uniform(0.35, 0.45), rng.uniform(0.8, 0.95)
    wandering = memlaw.SeasonalArfima(weak, seasons=[memlaw.SeasonalTerms(24, d=0.2)], ar=[0.5])
    yield Case(f"d = {strong:.2f}", memlaw.Fractional(strong), 2000, 1, "value")
    yield Case(f"d = {strong:.2f}", memlaw.Fractional(strong), 2000, 22, "mean")
    yield Case(f"d = {strong:.2f}", memlaw.Fractional(strong), 8640, 96)
    yield Case(f"d = {strong:.2f}", memlaw.Fractional(strong), 17_000, 720)
    yield Case(f"d = {weak:.2f}, ar = 0.5", memlaw.arfima(weak, ar=[0.5]), 8640, 96, "value")
    yield Case(f"ar = {ar:.2f}", memlaw.arfima(0, ar=[ar]), 8640, 96)
    yield Case(f"d = {1 - strong:.2f}", memlaw.Fractional(-strong), 8640, 96, differences=1)
    yield Case(f"d = {strong:.2f} and a daily profile", memlaw.Fractional(strong), 8640, 96, profile=2)
    yield Case("a day that wanders", wandering, 8640, 96, profile=2)
    yield Case("a day that wanders", wandering, 17_000, 720, profile=2)


def _compare(name: str, panel: list[Any], length: int, first_target: int, lead: int, predict: Any) -> None:
    """Everything is learned from the first `length` values. The grid search validates on their last quarter."""
    grid = [each for each in LADDER if each <= min(_LONGEST, (0.75 * length - lead) / 2.5)]
    ask = partial(memlaw.look_back, lead=lead, predict=predict)
    lengths, own, chosen, curves = [], [], [], []
    for series in panel:
        values = np.asarray(series)
        lengths.append(ask(series[:length], held_out=False).length)
        tested = _scorer(values, length, first_target, lead, predict)
        own.append(tested(lengths[-1]))
        curves.append(list(map(tested, grid)))
        validated = _scorer(values[:length], 3 * length // 4, 3 * length // 4, lead, predict)
        chosen.append(curves[-1][np.argmin(list(map(validated, grid)))])
    means, error = np.mean(curves, axis=0), np.mean(own)
    ratios = (f"{error / each - 1:+.2%}" for each in (np.mean(chosen), means.min(), np.min(curves, axis=1).mean()))
    first = panel[0][:length]
    quick, full, slow = (
        _seconds(lambda: ask(first, held_out=False)),
        _seconds(lambda: ask(first)),
        _seconds(lambda: _grid_search(np.asarray(first), grid, lead, predict)),
    )
    print(
        f"  {name}, {length:,} values, {predict} at {lead}: windows {min(lengths)} to {max(lengths)}, "
        f"the grid's best {grid[means.argmin()]}; error {error:.4f}, {', '.join(ratios)}; "
        f"{quick:.3f} s, {full:.2f} s, {slow:.2f} s, {slow / quick:.0f} times",
        flush=True,
    )


def _scorer(values: np.ndarray, length: int, first_target: int, lead: int, predict: Any) -> Callable[[int], float]:
    """The tests show that these fits are those of `_grid_search`, which would take an hour here."""
    fits = LinearFits(Holdout(values, length, Target(lead, predict)))
    return lambda window: fits.losses(window)[first_target - length :].mean()


def _grid_search(values: np.ndarray, grid: list[int], lead: int, predict: Any) -> int:
    split, errors = 3 * len(values) // 4, []
    for window in grid:
        rows = sliding_window_view(values, window + lead)
        table, future = np.column_stack([rows[:, :window], np.ones(len(rows))]), rows[:, window:]
        targets = {"path": future, "value": future[:, -1], "mean": future.mean(axis=1)}[predict]
        fitted = split - window - lead + 1
        weights = np.linalg.lstsq(table[:fitted], targets[:fitted])[0]
        errors.append(np.mean((table[split - window :] @ weights - targets[split - window :]) ** 2))
    return grid[np.argmin(errors)]


def _seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start
