"""Kernels and bounds beyond the one-signed mixtures, and on a finite horizon."""

import math

import numpy as np
import pytest
from scipy import optimize, signal

from memlaw import (
    Algebraic,
    Coefficients,
    Cyclic,
    Exponential,
    Fractional,
    InputError,
    Mixture,
    Modes,
    Seasonal,
    Term,
    Unresolved,
    arfima,
    capped_kernel,
    context_gap,
    excess_risk,
    finite_context_bounds,
    plan,
    stability_floor,
    state_bounds,
)
from memlaw.outcomes import ceiling
from memlaw.state.optimal.fitting import Fitter
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.wider_classes.paper_curves import PaperCurves
from tests.random_laws import EXPLICIT, SPECTRAL, draw, each_law
from tests.support import close_to
from tests.twins import dense


def denominator(unbounded):
    """Every stable polynomial of this order, real or complex, by its reflection coefficients."""
    weights = np.empty(0)
    for partial in 0.99999 * np.tanh(unbounded):
        weights = np.append(weights - partial * weights[::-1], partial)
    return np.append(1, -weights)


def least_risk(columns_of, target, states, starts=4):
    """An independent search over all recurrences with so many states, from random starts."""

    def residuals(unbounded):
        columns = columns_of(denominator(unbounded))
        return target - columns @ np.linalg.lstsq(columns, target)[0]

    rng = np.random.default_rng(states)
    return min(2 * optimize.least_squares(residuals, rng.normal(size=states), max_nfev=40).cost for _ in range(starts))


def least_endless_risk(law, states):
    if dense.as_cyclic(law):
        circle = dense.circle_of(law, degree=100)
        whitening = circle.whitening(law)
        z, kernel, scale = circle.z.astype(complex), 1 - whitening, np.sqrt(circle.weights) / abs(whitening)
    else:
        kernel = np.fft.fft(np.append(0, dense.coefficients(law, 4095)))
        z, scale = np.exp(-2j * np.pi * np.arange(4096) / 4096), 1 / 64 / abs(1 - kernel * (not law.reads_innovations))
    powers, target = (scale[:, None] * np.vander(z, states + 1, True)[:, 1:]).astype(complex), scale * kernel

    def columns_of(polynomial):
        columns = powers / np.polyval(polynomial[::-1], z)[:, None]
        return np.vstack([columns.real, columns.imag])

    return least_risk(columns_of, np.append(target.real, target.imag).astype(float), states)


def least_risk_on_lags(values, states):
    impulses = np.eye(len(values), states)
    return least_risk(
        lambda polynomial: signal.lfilter([1], polynomial, impulses, axis=0), values.astype(float), states
    )


@each_law(2)
def test_no_optimised_recurrence_goes_below_the_bound(law):
    for states in (1, 3):
        found, rival = state_bounds(law, states), least_endless_risk(law, states)
        assert found.kernel.states <= states
        assert found.lower <= rival
        assert isinstance(found.upper, Unresolved) or found.upper <= 1.3 * rival
        assert isinstance(found.upper, float) or states >= law.rank


@each_law(2)
def test_upper_is_the_risk_of_the_kernel(law):
    for states in (2, 7):
        found = state_bounds(law, states)
        expected = dense.risk_of_modes(law, found.kernel)
        assert ceiling(found.lower) <= ceiling(found.upper)
        if isinstance(found.upper, Unresolved):
            assert expected <= found.upper.at_most < 1e-20
            assert states >= law.rank, "only a kernel that can be met exactly may be lost in rounding"
        else:
            assert found.upper == pytest.approx(expected, rel=1e-9, abs=1e-14 * math.sqrt(expected) + 1e-30)


def test_most_bounds_are_numbers():
    laws = [draw(kind, seed) for kind in (*SPECTRAL, *EXPLICIT) for seed in range(2)]
    found = [state_bounds(law, states) for law in laws for states in (2, 7)]
    assert np.mean([isinstance(each.upper, float) and ceiling(each.lower) > 0 for each in found]) >= 0.75


def test_a_fit_says_whether_it_converged_and_is_resumed_if_not():
    start = Modes.of([1, 1, 1], [0.5, 1, 2])
    fitter = GeneralDesigner(Algebraic(1.1), 500).fitter(start)
    early = fitter.improved(fitter.weighted(start), steps=2)
    resumed = fitter.resumed(early)
    assert not early.converged and resumed.converged and resumed.risk < early.risk / 2
    assert fitter.resumed(resumed) is resumed


@pytest.mark.parametrize(
    "risk",
    [
        lambda: state_bounds(arfima(0.3, ar=[0.5]), 4).upper,
        lambda: capped_kernel(Algebraic(1.1), 3, 0.99, 2).upper,
    ],
)
def test_searches_that_run_out_of_steps_are_resumed(risk, monkeypatch):
    expected, improved, resumed = risk(), Fitter.improved, Fitter.resumed

    def with_steps(fitter, fit, **options):
        with monkeypatch.context() as patch:
            patch.setattr(Fitter, "improved", improved)
            return resumed(fitter, fit, **options)

    monkeypatch.setattr(Fitter, "improved", lambda fitter, fit, **_: improved(fitter, fit, steps=0))
    monkeypatch.setattr(Fitter, "resumed", with_steps)
    assert risk() == close_to(expected, 1e-3)


def test_an_unfinished_search_for_the_papers_quadrature_is_resumed(monkeypatch):
    curves, minimize, runs = PaperCurves(Algebraic(1.1)), optimize.minimize, []
    expected = curves.quadrature_upper(4)

    def first_two_cut_short(*given, options, **rest):
        runs.append(minimize(*given, options=options | ({"maxiter": 1} if len(runs) < 2 else {}), **rest))
        return runs[-1]

    monkeypatch.setattr(optimize, "minimize", first_two_cut_short)
    assert curves.quadrature_upper(4) == close_to(expected, 1e-3)
    assert [run.success for run in runs] == [False, False, True]


def test_the_close_bound_is_not_used_with_arma_terms():
    law = arfima(0.3, ar=[0.5])
    assert all(state_bounds(law, states).lower <= least_endless_risk(law, states) for states in (2, 4))


@pytest.mark.parametrize("states", [4, 20])
def test_the_general_search_finds_the_optimum_of_a_mixture(states):
    law = Fractional(0.35)
    assert GeneralDesigner(law).best(states).risk == close_to(state_bounds(law, states).upper, 0.01)


def test_a_mixture_of_far_apart_scales_gets_the_best_kernel():
    law = Mixture([Term(1, 3), Term(1e3, 2, 1e4), Term(1e-3, 1.05, 1e7)])
    for states in (2, 6, 12):
        found = state_bounds(law, states)
        assert found.lower <= found.upper <= 1.01 * GeneralDesigner(law).best(states).risk


@pytest.mark.parametrize(
    ("law", "rank"),
    [(Cyclic(ar=[0.5], ma=[0.3, 0.6]), 2), (Exponential(Modes.of([1, 2], [0.1, 0.3], [0, 1])), 3)],
)
def test_a_rational_kernel_is_met_by_its_own_order(law, rank):
    assert state_bounds(law, rank - 1).lower > 1e-6
    exact = state_bounds(law, rank)
    assert exact.lower == 0 and ceiling(exact.upper) < 1e-25


@pytest.mark.parametrize(
    "law",
    [Algebraic(1.1), Mixture([Term(1, 1.5), Term(-2, 2, 3)]), Coefficients(np.cos(np.arange(90)) / np.arange(1, 91))],
)
@pytest.mark.parametrize("horizon", [9, 64, 1500])
def test_a_horizon_counts_its_own_lags_alone(law, horizon):
    values = dense.coefficients(law, horizon)
    for states in (1, 3):
        found, rival = state_bounds(law, states, horizon), least_risk_on_lags(values, states)
        assert found.upper == close_to(np.sum((values - dense.mode_coefficients(found.kernel, horizon)) ** 2), 1e-8)
        assert found.lower <= rival and found.upper <= 1.05 * rival


def test_a_short_horizon_needs_fewer_modes():
    short, endless = plan(Algebraic(1.1), 1e-9, horizon=64), plan(Algebraic(1.1), 1e-9)
    assert short.state.modes_lower <= short.state.modes < endless.state.modes_lower
    assert short.context.length == 64


def test_a_horizon_needs_innovations():
    with pytest.raises(InputError) as caught:
        state_bounds(Fractional(0.3), 2, horizon=64)
    assert (caught.value.code, caught.value.field) == ("not_applicable", "horizon")


@each_law(1)
def test_each_budget_of_a_plan_is_just_enough(law):
    tolerance = 0.01 * context_gap(law, 0)
    found = plan(law, tolerance)
    state, context = found.state, found.context
    assert dense.risk_of_modes(law, state.kernel) <= tolerance and state.kernel.states == state.modes
    assert state.modes_lower <= state.modes and state_bounds(law, state.modes_lower - 1).lower > tolerance
    assert ceiling(context_gap(law, context.length)) <= tolerance < context_gap(law, context.length - 1)
    assert ceiling(excess_risk(law, law, context.length_if_cut)) <= tolerance
    assert excess_risk(law, law, context.length_if_cut - 1) > tolerance
    if 0 < (margin := found.stability.max_margin) < math.inf:
        assert stability_floor(law, math.exp(-margin), found.stability.gain).floor == close_to(tolerance, 1e-6)


def test_a_kernel_that_needs_too_many_states_names_a_tolerance_in_reach():
    law = Coefficients(np.random.default_rng(0).normal(size=200))
    with pytest.raises(InputError, match="up to 64 states") as caught:
        plan(law, 1e-3)
    assert float(caught.value.remedy.split()[-1].rstrip(".")) > state_bounds(law, 64).upper


def test_a_seasonal_plan_copies_one_seasons_kernel():
    law = Seasonal(0.3, 12)
    found, season = plan(law, 1e-4), plan(Fractional(0.3), 1e-4)
    assert found.state.modes_lower <= found.state.modes <= 12 * season.state.modes
    assert found.context.length == 12 * season.context.length
    assert found.state.risk == close_to(dense.risk_of_modes(law, found.state.kernel), 1e-8)


def test_a_plan_for_a_finite_kernel_has_moderate_weights():
    state = plan(Coefficients([0.5, 0.4, 0.3, 0.2]), 1e-4).state
    assert state.modes <= 4 and state.kernel.gain < 100


@pytest.mark.parametrize(
    "law",
    [Algebraic(1.1), Fractional(0.3), arfima(0.05, ar=[0.3, -0.5, 0.4]), Coefficients(np.ones(10)), Seasonal(0.1, 3)],
    ids=lambda law: type(law).__name__,
)
def test_no_cut_recurrence_goes_below_the_finite_context_bound(law):
    for states in (1, 2):
        found = finite_context_bounds(law, states)
        kernel, context = found.kernel, found.context
        if context:
            expected = dense.risk_of_coefficients(law, dense.mode_coefficients(kernel, context))
        else:
            expected = state_bounds(law, states).upper
        assert ceiling(found.upper) == pytest.approx(expected, rel=1e-8, abs=1e-15)
        for cut in (1, 2, 3, 4, 10, 40, 200):
            assert found.lower <= least_cut_risk(law, states, cut) + 1e-15


def least_cut_risk(law, states, cut):
    if law.reads_innovations:
        best, root = dense.coefficients(law, cut).astype(float), np.eye(cut)
    else:
        covariances, lags = dense.autocovariances(law, cut), np.arange(cut)
        best = dense.durbin(covariances)[0].astype(float)
        root = np.linalg.cholesky(covariances[abs(lags - lags[:, None])].astype(float)).T
    impulses = np.eye(cut, states)
    fitted = least_risk(lambda each: root @ signal.lfilter([1], each, impulses, axis=0), root @ best, states, starts=2)
    return context_gap(law, cut) + fitted


def test_a_cut_can_beat_the_endless_kernel():
    law = Coefficients(np.ones(10))
    found = finite_context_bounds(law, 1)
    assert found.context == 10 and ceiling(found.upper) < 1e-12 < state_bounds(law, 1).lower


def test_the_papers_curves_lie_outside_the_bracket():
    law = Algebraic(1.1)
    values = dense.coefficients(law, 2399).astype(float)
    singular = np.linalg.svd(values[np.add.outer(np.arange(1200), np.arange(1200))], compute_uv=False)
    for states in (2, 8):
        found = finite_context_bounds(law, states)
        assert found.hankel_lower == close_to(np.sum(singular[states:] ** 2) / 1200, 1e-7)
        assert found.hankel_lower < found.lower < found.upper < found.quadrature_upper


@pytest.mark.parametrize("period", [2, 24, 100])
def test_a_seasonal_law_has_a_finite_context_bound(period):
    law = Seasonal(0.3, period)
    found = finite_context_bounds(law, 1)
    assert 0.15 * found.upper < found.lower < found.upper
    if period == 2:
        assert all(found.lower <= least_cut_risk(law, 1, cut) for cut in (2, 3, 4, 6, 20))
        assert law.tail_energy(0).value == close_to(law.season.tail_energy(0).value, 1e-12)


def test_more_states_never_cost_more_on_a_seasonal_autoregression():
    law = arfima(0, ar=[0] * 6 + [0.3])
    designer = GeneralDesigner(law)
    kernels, risks = zip(*map(designer.best, range(1, 5)), strict=True)
    assert list(risks) == sorted(risks, reverse=True)
    assert risks[2] == close_to(dense.risk_of_modes(law, kernels[2]), 1e-4)
