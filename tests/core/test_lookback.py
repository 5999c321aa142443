"""The window of a learned linear model, against dense solves, plain least squares and simulation."""

import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

import memlaw
from memlaw.series.holdout import Holdout
from memlaw.series.lookback.predicted import best_forecasts, learned_errors
from memlaw.series.target import Target
from tests.support import close_to, fractional_noise

DAY = memlaw.Profile(24, (1, 3, 12), (2.0, 0.0, 0.5), (1.0, 0.7, 0.0), (0.0, 0.0, 0.0))
KINDS = ["value", "mean", "path"]


def targets_of(future, predict):
    return {"path": future, "value": future[..., -1:], "mean": future.mean(axis=-1, keepdims=True)}[predict]


def plain_losses(values, split, window, lead, predict):
    """Of each forecast after the split, by least squares on the rows before it."""
    rows = sliding_window_view(values, window + lead)
    table, targets = np.column_stack([rows[:, :window], np.ones(len(rows))]), targets_of(rows[:, window:], predict)
    fitted = split - window - lead + 1
    weights = np.linalg.lstsq(table[:fitted], targets[:fitted])[0]
    return np.mean((table @ weights - targets)[split - window :] ** 2, axis=1)


@pytest.mark.parametrize("predict", KINDS)
@pytest.mark.parametrize("differences", [0, 1, 2])
def test_the_best_errors_equal_a_dense_solve_on_the_raw_values(predict, differences):
    law, lead = memlaw.arfima(0.3, ar=[0.4], variance=2.0), 7
    found = best_forecasts(memlaw.Model(law, differences, seasons=(DAY,)), 30, Target(lead, predict))
    for window in (2, 5, 30):
        size = window + lead
        sums = np.linalg.matrix_power(np.tri(size), differences)
        covariance = sums @ linalg.toeplitz(2 * law.process.autocovariances(size - 1)) @ sums.T
        covariance += np.cov(sliding_window_view(DAY.values(0, 23 + size), size).T, bias=True)
        # The level and the slope of a differenced series are unknown, so the weights must cancel them.
        powers = np.vander(np.arange(size), differences)
        readout = targets_of(np.eye(size)[:, window:], predict)
        system = np.block(
            [[covariance[:window, :window], powers[:window]], [powers[:window].T, np.zeros((differences,) * 2)]]
        )
        weights = np.linalg.solve(system, np.vstack([covariance[:window], powers.T]) @ readout)[:window]
        filters = readout - np.vstack([weights, np.zeros((lead, weights.shape[1]))])
        assert found.errors[window] == close_to(np.diag(filters.T @ covariance @ filters).mean(), 1e-8)
        if not differences:
            assert found.exposures[window] == close_to(np.mean(filters.sum(axis=0) ** 2), 1e-8)
            assert found.precisions[window] == close_to(np.linalg.inv(covariance[:window, :window]).sum(), 1e-8)


@pytest.mark.parametrize("predict", KINDS)
def test_the_held_out_errors_are_those_of_plain_least_squares(predict):
    values = 1e6 + fractional_noise(0.3, 1200, 1).cumsum() + DAY.values(0, 1200)
    found = memlaw.look_back(values, lead=12, predict=predict)
    scored = [row for row in found.rows if row.held_out]
    assert (found.origins, scored[0].window, scored[-1].window) == (289, 1, 336)
    for row in scored[::3]:
        assert row.held_out == close_to(plain_losses(values - 1e6, 900, row.window, 12, predict).mean(), 1e-6)
    assert memlaw.look_back(values, lead=12, predict=predict, held_out=False).rows == [
        memlaw.WindowError(row.window, row.predicted) for row in found.rows
    ]


def test_a_long_path_is_scored_at_evenly_spread_steps():
    values = fractional_noise(0.4, 3000, 2) + DAY.values(0, 3000)
    for row in memlaw.look_back(values, lead=288, predict="path").rows[5:15:4]:
        assert row.held_out == close_to(plain_losses(values, 2250, row.window, 288, "path").mean(), 0.01)


@pytest.mark.parametrize(
    ("d", "fixed"),
    [(0.45, {}), (0.3, {"seasons": (DAY,)}), (0.3, {"has_trend": True, "trend": 0.003}), (-0.2, {"differences": 1})],
    ids=["plain", "season", "trend", "walk"],
)
def test_the_predicted_curve_is_that_of_simulated_learning(d, fixed):
    model = memlaw.Model(memlaw.Fractional(d), length=1000, **fixed)
    paths = memlaw.simulate(model.law, 1333, 100, seed=3, differences=model.differences).values
    paths += model.fitted_part(1333) + sum(each.values(0, 1333) for each in model.seasons)
    found = memlaw.look_back(model=model, lead=12, predict="path")
    predicted = {row.window: row.predicted for row in found.rows if row.window in (2, 12, 24, 48, 128, found.length)}
    errors = {each: np.mean([plain_losses(path, 1000, each, 12, "path") for path in paths], 1) for each in predicted}
    assert errors[found.length].mean() < 1.01 * min(each.mean() for each in errors.values())
    assert errors[found.length].mean() == close_to(predicted[found.length], 0.05)
    for window, each in errors.items():
        misses = each / predicted[window] - errors[found.length] / predicted[found.length]
        # 1%, beyond three standard errors of the simulation.
        assert abs(misses.mean()) < 0.01 + 3 * misses.std() / 10


def test_a_fixed_season_must_be_learned_from_the_window():
    noise = np.random.default_rng(0).normal(size=4000)
    assert memlaw.look_back(noise, lead=24, held_out=False).length == 1
    found = memlaw.look_back(noise + DAY.values(0, 4000), lead=24, predict="path")
    errors = {row.window: row.held_out for row in found.rows if row.held_out}
    assert found.shortest > 48 and errors[found.length] < 0.95 * errors[24]


def test_a_break_asks_for_a_window_that_can_follow_it():
    values = np.random.default_rng(0).normal(size=3000) + 3 * (np.arange(3000) > 1200)
    model = memlaw.estimate_memory(values).model
    assert model.breaks and 10 < memlaw.look_back(model=model).length < 100


def test_missing_values_are_not_scored():
    values = fractional_noise(0.3, 2000, 4)
    whole = memlaw.look_back(values, lead=5)
    values = np.append([np.nan] * 3, values)
    values[1700:1800] = np.nan
    found = memlaw.look_back(values, lead=5)
    # A quarter of the 1,899 values that follow another are held out, and the gap takes 4 more origins on each side.
    assert found.values == 2000 and found.origins == 1899 // 4 - 8
    assert found.rows[3].held_out == close_to(whole.rows[3].held_out, 0.1)


def test_the_common_window_does_not_depend_on_units():
    panel = {d: fractional_noise(d, 3000, 1) for d in (0.1, 0.45)}
    found = memlaw.look_back(panel, lead=24, predict="path", held_out=False)
    scaled = memlaw.look_back(panel | {0.1: 1e6 * panel[0.1]}, lead=24, predict="path", held_out=False)
    assert found[0.1].length < memlaw.common_window(found) == memlaw.common_window(scaled) < found[0.45].length


@pytest.mark.parametrize(
    ("keywords", "field"),
    [
        ({"lead": 101}, "lead"),
        ({"lead": 0}, "lead"),
        ({"predict": "all"}, "predict"),
        ({"series": None}, "series"),
        ({"series": None, "model": memlaw.Model(memlaw.Fractional(0.3))}, "series"),
        ({"model": memlaw.Model(memlaw.Fractional(0.3), waves=(1.0,))}, "model"),
        (
            {
                "model": memlaw.Model(memlaw.Fractional(0.3, variance=1e-12), seasons=(DAY,)),
                "series": DAY.values(0, 200),
            },
            "series",
        ),
    ],
)
def test_refusals_name_their_field(keywords, field):
    with pytest.raises(memlaw.InputError) as refusal:
        memlaw.look_back(**{"series": fractional_noise(0.3, 200, 0)} | keywords)
    assert refusal.value.field == field


@pytest.mark.parametrize("predict", KINDS)
@pytest.mark.parametrize("differences", [0, 1])
def test_a_check_scores_the_lead_as_a_plain_loop_does(predict, differences):
    values, lead, modes = fractional_noise(0.3, 400, 5).cumsum(), 6, memlaw.Modes.of([0.2, 0.1], rates=[0.5, 0.05])
    kernels = [memlaw.Modes.of([0.2, 0.01 * each], rates=[0.5, 0.05]) for each in range(lead)]
    path = memlaw.PathModes.with_readouts(modes, [each.weights for each in kernels])
    holdout = Holdout(values, 300, Target(lead, predict))
    check = holdout.check(memlaw.Model(memlaw.Fractional(0), differences), 300, path if predict == "path" else modes)
    ar, level = holdout.rivals["ar"], 0 if differences else values[:300].mean()
    errors = []
    for end in range(300, 395):
        future, inputs = targets_of(values[end : end + lead], predict), np.diff(values[:end] - level, differences)[::-1]
        base = values[end - 1] if differences else level
        own = [base + each.coefficients(len(inputs)) @ inputs for each in (kernels if predict == "path" else [modes])]
        fed = list(values[:end] - ar.level)
        for _ in range(lead):
            fed.append(-ar.taps[1:] @ fed[: -len(ar.taps) : -1])
        forecasts = own, values[end - 1], ar.level + targets_of(np.array(fed[end:]), predict)
        errors.append([np.mean((future - each) ** 2) for each in forecasts])
    found = [check.squared_error, check.rivals["last"].value, check.rivals["ar"].value]
    assert check.held_out == 95 and found == pytest.approx(np.mean(errors, axis=0), rel=1e-9)


def test_a_plan_has_the_look_back_and_no_one_step_numbers_at_a_lead():
    values = fractional_noise(0.4, 2000, 6)
    near, far = memlaw.plan(series=values), memlaw.plan(series=values, lead=20, predict="mean")
    assert far.look_back == memlaw.look_back(values, lead=20, predict="mean") != near.look_back
    assert far.context.length_if_learned == far.look_back.length > near.context.length_if_learned
    assert near.expected_risk and (far.expected_risk, far.values_needed) == (None, None)
    assert far.check.held_out == 481 and far.check.squared_error == close_to(far.best_error, 0.35)
    assert far.best_error < 0.5 * near.best_error

    stored = memlaw.plan(model=far.estimate.model, lead=20, predict="mean")
    assert (stored.context.length_if_learned, stored.look_back.origins) == (far.look_back.length, 0)
    # Too few forecasts for a check, and then too few values to learn from.
    assert memlaw.plan(series=values, lead=100).check is None
    assert memlaw.plan(series=values[:150], lead=100).context.length_if_learned is None


def test_the_window_is_for_a_model_that_reads_no_regressors():
    heat = fractional_noise(0.45, 1500, 7)
    values = 3 * heat + np.random.default_rng(0).normal(size=1500)
    found = memlaw.plan(series=values, regressors={"heat": heat}, lead=10)
    assert found.context.length == 0 and found.look_back == memlaw.look_back(values, lead=10)
    assert memlaw.plan(model=found.estimate.model, lead=10).look_back is None


def test_a_default_tolerance_that_is_out_of_reach_is_loosened():
    law = memlaw.Fractional(0.3)
    with pytest.raises(memlaw.InputError, match="tolerance") as refusal:
        memlaw.plan(law, 1e-60)
    least = float(re.search(r"at least (\S+)\.$", refusal.value.remedy)[1])
    model = memlaw.Model(law, default_tolerance=least / 3)
    assert memlaw.plan(model=model).tolerance == 4 * model.default_tolerance
    with pytest.raises(memlaw.InputError):
        memlaw.plan(model=model, tolerance=least / 3)


def test_a_trend_too_steep_for_the_normal_equations_leaves_no_held_out_errors():
    found = memlaw.look_back(np.random.default_rng(0).normal(size=3000) + 1e4 * np.arange(3000))
    assert found.origins == 0 and not any(row.held_out for row in found.rows)
    assert 20 < found.length < 100


def test_the_predicted_error_of_a_walk_counts_its_drift_and_its_root():
    count, lead, errors = 600, 40, []
    for walk in np.random.default_rng(2).normal(size=(3000, 840)).cumsum(axis=1):
        slope, intercept = np.polyfit(walk[: count - lead], walk[lead:count], 1)
        errors.append(np.mean((slope * walk[count - 1 : -lead] + intercept - walk[count - 1 + lead :]) ** 2))
    predicted = learned_errors(memlaw.Model(memlaw.Fractional(0), differences=1), count, 8, Target(lead))[1]
    assert predicted == pytest.approx(np.mean(errors), rel=0.08)
