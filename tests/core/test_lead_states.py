"""Kernels, bounds and plans further ahead, against simulations and independent searches."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, signal

import memlaw
from memlaw import Algebraic, Coefficients, Cyclic, Fractional, InputError, Model, Seasonal, SeasonalArfima, arfima
from memlaw.laws.ahead import ahead
from memlaw.outcomes import ceiling
from memlaw.state.optimal.bounds import bounds_curve
from tests.core.test_general_state import least_risk
from tests.core.test_leads import HOURLY, dense_risk, each_kind, own_kernels
from tests.support import close_to
from tests.twins import dense


def rows_of(kernel, count):
    readouts = getattr(kernel, "readouts", [kernel.weights])
    return np.array([memlaw.Modes(row, kernel.rates, kernel.frequencies).coefficients(count) for row in readouts])


@each_kind
@pytest.mark.parametrize("law", [Fractional(0.2, 3, ar=[0.5], differences=1), Seasonal(0.2, 4), HOURLY], ids=str)
def test_a_plans_kernel_has_its_risk_on_a_simulated_series(law, predict):
    found = memlaw.plan(law, relative_tolerance=0.06, lead=6, predict=predict)
    assert found.tolerance == close_to(0.06 * memlaw.best_error(law, lead=6, predict=predict), 1e-12)
    errors, excesses, best = [], [], own_kernels(law, 12_000, 6, predict, law.differences)
    for series in memlaw.simulate(law, 12_000, 40, seed=5).values:
        inputs, series = np.diff(series, law.differences), series[law.differences :]
        forecasts = signal.fftconvolve(rows_of(found.state.kernel, len(inputs)), inputs[None])[:, : len(inputs) - 6]
        coming = sliding_window_view(series[1:], 6) - law.differences * series[:-6, None]
        errors.append(np.mean((dense.targets(6, predict, 0) @ coming.T - forecasts)[:, 1000:] ** 2))
        excesses.append(
            np.mean((signal.fftconvolve(best, inputs[None])[:, : len(inputs) - 6] - forecasts)[:, 6000:] ** 2)
        )
    expected = found.best_error + found.state.risk
    assert abs(np.mean(errors) - expected) < 4 * np.std(errors) / np.sqrt(40)
    assert abs(np.mean(excesses) - found.state.risk) < 4 * np.std(excesses) / np.sqrt(40) < found.state.risk / 4


@each_kind
@pytest.mark.parametrize(
    ("law", "tolerance"),
    [
        (Fractional(-0.3, differences=2), 1e-2),
        (Cyclic([(1.0, 0.3)], ma=[0.4]), 1e-4),
        (Algebraic(1.1), 1e-6),
        (Coefficients([0.5, 0.1, -0.05, 0.08, 0, 0, 0.2, -0.1], "observations"), 1e-4),
        (Seasonal(0.3, 5), 1e-3),
        (Seasonal(0.3, 5), 1e-7),
        (SeasonalArfima(0.2, [{"period": 4, "d": 0.2}], differences=1), 0.1),
    ],
    ids=str,
)
def test_each_budget_is_just_enough(law, tolerance, predict):
    asked = {"lead": 12, "predict": predict}
    found = memlaw.plan(law, tolerance, **asked)
    state, context, stability = found.state, found.context, found.stability
    assert memlaw.excess_risk(law, state.kernel, **asked) == close_to(state.risk, 1e-6) or state.risk.at_most < 1e-20
    assert 0 < state.modes_lower <= state.modes == state.kernel.states and ceiling(state.risk) <= tolerance
    gaps = [memlaw.context_gap(law, context.length - less, **asked) for less in (0, 1)]
    cuts = [memlaw.excess_risk(law, law, context.length_if_cut - less, **asked) for less in (0, 1)]
    assert gaps[0] <= tolerance < gaps[1] and cuts[0] <= tolerance < cuts[1]
    assert stability.margin_reached <= stability.max_margin
    floor = memlaw.stability_floor(law, np.exp(-stability.max_margin), stability.gain, **asked).floor
    assert floor == close_to(tolerance, 1e-3)


@each_kind
@pytest.mark.parametrize(
    "law", [arfima(0.05, [0.6], [0.3]), arfima(0, [1.2, -0.5], [0.4, 0.3, 0.2]), Algebraic(3)], ids=str
)
def test_no_optimised_recurrence_goes_below_the_bound(law, predict):
    count = 600
    _, gap, best = dense.window_ahead(law, count, 5, predict, law.process.autocovariances(count + 5))
    covariances = np.eye(1, count)[0] if law.reads_innovations else law.process.autocovariances(count - 1)
    root = linalg.cholesky(linalg.toeplitz(covariances))
    for states in (1, 2):
        found, impulses = memlaw.state_bounds(law, states, lead=5, predict=predict), np.eye(count, states)
        rival = gap + least_risk(
            lambda each, impulses=impulses: linalg.block_diag(
                *[root @ signal.lfilter([1], each, impulses, axis=0)] * len(best)
            ),
            (best @ root.T).ravel() / np.sqrt(len(best)),
            states,
            starts=3,
        )
        assert found.lower <= rival and found.upper <= 1.02 * rival
        assert found.upper == close_to(dense_risk(law, rows_of(found.kernel, count), 5, predict), 1e-5)


@each_kind
@pytest.mark.parametrize(("d", "lead"), [(0.1, 2), (0.4, 96), (0.3, 1500)])
def test_the_close_bracket_holds_at_every_lead(d, lead, predict):
    bounds = list(map(bounds_curve(ahead(Fractional(d), lead, predict)), (1, 2, 3, 8)))
    assert all(each.lower <= each.upper <= (3.5 if predict == "path" else 2.7) * each.lower for each in bounds)
    assert [each.upper for each in bounds] == sorted((each.upper for each in bounds), reverse=True)


@each_kind
@pytest.mark.parametrize("alpha", [0.3, 1.2])
def test_a_horizon_counts_the_first_lags_of_each_forecast(alpha, predict):
    law = Algebraic(alpha)
    found = memlaw.plan(law, 1e-6, horizon=300, lead=8, predict=predict)
    errors = own_kernels(law, 300, 8, predict, 0) - rows_of(found.state.kernel, 300)
    assert found.state.risk == close_to(np.sum(errors**2) / len(errors), 1e-6)
    assert found.state.modes_lower <= found.state.modes and found.stability.margin_reached <= found.stability.max_margin


def test_a_models_own_differences_count():
    walk = memlaw.plan(model=Model(Fractional(0.2), differences=1), tolerance=0.01, lead=9)
    expected = memlaw.plan(Fractional(0.2, differences=1), 0.01, lead=9)
    assert (walk.best_error, walk.context.length) == (expected.best_error, expected.context.length)


def test_two_tolerances_are_refused():
    with pytest.raises(InputError) as caught:
        memlaw.plan(Fractional(0.3), 1e-3, relative_tolerance=0.01)
    assert caught.value.code == "conflicting_fields"


@pytest.mark.parametrize(
    ("law", "tolerance", "lead", "predict"),
    [
        (SeasonalArfima(0, [{"period": 4, "ma": [-0.6]}]), 0.1, 3, "value"),
        (Seasonal(0.3, 3), 0.2, 2, "path"),
        (Seasonal(0.3, 12), 0.05, 6, "value"),
        (Seasonal(-0.3, 4), 1e-7, 8, "value"),
        (Coefficients([0, 0, 0, 0.5]), 1e-4, 3, "path"),
    ],
    ids=str,
)
def test_a_kernel_that_delays_has_its_risk_after_json(law, tolerance, lead, predict):
    state = memlaw.plan(law, tolerance, lead=lead, predict=predict).state
    assert memlaw.excess_risk(law, state.kernel.to_dict(), lead=lead, predict=predict) == close_to(state.risk, 1e-6)
    assert state.risk <= tolerance and state.kernel.gain < 100


def test_spreading_keeps_modes_that_oscillate():
    modes = memlaw.Modes.of([1, -2, 0.5], [0.1, 0.3, 0.2], [0, np.pi, 1.0], [0, 0, 0.4])
    for period in (2, 5):
        spread = Seasonal(0.3, period).spread(modes)
        assert spread.states == period * modes.states
        assert spread.coefficients(9 * period) == pytest.approx(
            np.kron(modes.coefficients(9), np.eye(period)[-1]), abs=1e-13
        )


@each_kind
@pytest.mark.parametrize("horizon", [2, 3])
def test_a_short_horizon_is_met_by_as_many_states(horizon, predict):
    assert memlaw.plan(Algebraic(1.1), 1e-12, horizon=horizon, lead=4, predict=predict).state.modes <= horizon


@pytest.mark.parametrize("period", [1025, 10**6])
def test_a_period_with_too_many_harmonics_is_refused(period):
    with pytest.raises(InputError) as caught:
        memlaw.plan(Seasonal(0.3, period), 1e-3, lead=2)
    assert caught.value.field == "law.period"


def test_a_path_that_is_zero_within_the_horizon_has_no_risk():
    found = memlaw.state_bounds(Coefficients([0, 0, 0, 0.5]), 2, 1, lead=3, predict="path")
    assert ceiling(found.upper) < 1e-14


def test_an_autoregression_of_one_lag_needs_no_margin_at_any_lead():
    assert memlaw.stability_floor(arfima(0, [0.9999]), 0, 1, lead=1025).floor == 0
