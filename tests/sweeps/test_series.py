"""Sweeps on a user's series."""

import numpy as np
import pytest
from scipy import linalg

import memlaw
from memlaw.series.splits import SeriesSplits
from memlaw.series.target import Target
from tests.support import close_to, fractional_noise
from tests.sweeps.support import rows_of, stack_of, trained

SHARES = {"train": 6000, "validation": 2000, "test": 2000}
PLAIN = {"orders": [0, 0], "periods": [], "models": "ssm", "seeds": [0], "widths": 4}


@pytest.mark.parametrize(("differences", "predict"), [(0, "value"), (0, "mean"), (1, "value"), (2, "mean")])
def test_windows_and_targets_are_those_of_a_plain_loop(differences, predict):
    values = np.random.default_rng(0).normal(size=200)
    values[[30, 150]] = np.nan
    splits = SeriesSplits(memlaw.Fractional(0.3, differences=differences), values, [100, 140], 4, Target(3, predict))
    assert splits.scale == close_to(np.nanmean(values[:100] ** 2) ** 0.5, 1e-14)
    for part, (first, stop) in enumerate([(0, 100), (100, 140), (140, 200)]):
        expected = {}
        for origin in range(max(first - 1, 3), stop - 3):
            coming = values[origin + 1 : origin + 4]
            for _ in range(differences):
                coming = np.cumsum(coming)
            if np.isfinite(values[origin] + (target := coming.mean() if predict == "mean" else coming[-1])):
                expected[origin] = target
        origins = splits.origins(part, 1000)
        assert origins.tolist() == list(expected)
        assert splits.scale * splits.targets[origins] == pytest.approx(list(expected.values()))
    (window,) = splits.scale * splits.windows(np.array([31]))
    forecast = memlaw.finite_predictor(memlaw.Fractional(0.3), 256).weights[:30] @ values[29::-1]
    assert window == pytest.approx([values[28], values[29], forecast, values[31]])


def test_nothing_of_the_test_part_reaches_training_or_selection():
    series = fractional_noise(0.3, 500, 1)
    changed = np.append(series[:400], 7 + 3 * series[400:][::-1])
    first, second = (trained(stack_of(series=each.tolist(), **PLAIN | SHARES))[0] for each in (series, changed))
    assert first.run.parameters == second.run.parameters
    assert first.run.validation == pytest.approx(second.run.validation, rel=1e-12)
    assert (first.theory.law, first.theory.variance) == (second.theory.law, close_to(second.theory.variance, 1e-12))
    assert second.run.unexplained > 5 * first.run.unexplained and first.run.hash != second.run.hash


def test_the_excess_is_over_the_fitted_law_on_the_same_values_and_in_their_units():
    series = 50 + 20 * fractional_noise(0.3, 500, 1)
    ((row, run),) = rows_of(series=series.tolist(), detrend=False, **PLAIN | SHARES)
    estimate = memlaw.estimate_memory(series[:300], orders=(0, 0), periods=[], detrend=False)
    assert row.law.d == close_to(estimate.d, 1e-12)
    rest = series - estimate.model.level

    def errors(weights):
        return rest[400:] - np.convolve(rest, weights)[399:499]

    own, best = errors(run.first_chaos), errors(memlaw.finite_predictor(estimate.law, 400).weights)
    assert row.best_error == close_to(np.mean(best**2), 1e-10)
    assert run.excess_risk == close_to(np.mean(own**2 - best**2), 1e-4)
    # Newey and West's, with Bartlett's weights over 5 lags.
    spread, shares = own**2 - best**2 - run.excess_risk, linalg.toeplitz(np.maximum(1 - np.arange(100) / 6, 0))
    assert run.sampling_error == close_to((spread @ shares @ spread) ** 0.5 / 100, 1e-4)
    assert (row.lower, row.floor, row.optimum, row.population) == (None,) * 4


def test_a_series_that_follows_a_law_has_its_risks_despite_its_season_trend_gaps_and_errors():
    law, steps = memlaw.Fractional(0.3, variance=4, differences=1), np.arange(10_000)
    series = memlaw.simulate(law, 10_000, seed=4).values[0] + 0.5 * steps + 9 * np.sin(2 * np.pi * steps / 12)
    series[:7] = series[55::97] = np.nan
    series[[4000, 9000]] = -99_999
    fields = {"models": "ssm", "starts": "designed", "contractions": 0.99, "context": 4, "steps": 0, "lead": 4}
    ((row, run),) = rows_of(series=np.where(np.isnan(series), None, series).tolist(), periods=[12], **fields | SHARES)
    assert row.best_error == close_to(memlaw.best_error(law, lead=4), 0.2)
    assert row.gap == close_to(memlaw.context_gap(law, 4, lead=4), 0.3)
    assert abs(run.excess_risk - row.gap) < 3 * run.sampling_error < 0.2 * row.best_error


def test_a_random_walk_leaves_nothing_to_learn():
    walk = np.random.default_rng(0).normal(size=400).cumsum().tolist()
    for row, run in rows_of(series=walk, models=["ssm", "complex"], starts="designed", seeds=[0], steps=0):
        assert not any(row.kernel) and (row.gap, row.upper, row.best_in_class) == (0, 0, 0)
        assert abs(run.excess_risk) < 1e-6 and row.verdict.startswith("Training agrees")
