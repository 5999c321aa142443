"""Kernels and bounds beyond the one-signed mixtures, and on a finite horizon."""

import math

import numpy as np
import pytest
from scipy import linalg, optimize, signal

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
from memlaw.kernels.expansion import Expansion
from memlaw.numerics.search import first_true
from memlaw.outcomes import ceiling
from memlaw.state.optimal.designer import Scored, never_rising
from memlaw.state.optimal.fitting import Fit, Fitter
from memlaw.state.optimal.general import GeneralDesigner
from memlaw.state.optimal.samples import LagSamples
from memlaw.state.optimal.weighted_hankel import WeightedHankel, root_weights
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
    assert "horizon" not in caught.value.remedy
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


def wavy(taps):
    """Smooth, and cut off before it has faded."""
    places = np.arange(taps) / taps
    return np.sin(9 * places + 2 * np.sin(23 * places)) * np.exp(-3 * places) + 0.3 * np.exp(-40 * places)


@pytest.mark.parametrize(
    ("law", "horizon", "counts"),
    [
        (arfima(0, ar=[0] * 6 + [0.3]), None, range(1, 6)),
        (Coefficients(wavy(300)), 300, range(4, 9)),
        (Coefficients(wavy(1024)), None, range(1, 25)),
        (Coefficients(np.random.default_rng(1).normal(size=700)), None, range(1, 25)),
        (Seasonal(0.3, 5), None, range(1, 12)),
        (Seasonal(0.3, 52), None, range(48, 56)),
    ],
    ids=["seasonal autoregression", "horizon", "smooth", "noise", "short season", "long season"],
)
def test_upper_never_rises_from_one_call_to_the_next(law, horizon, counts):
    uppers = [state_bounds(law, states, horizon).upper for states in counts]
    assert uppers == sorted(uppers, reverse=True) and uppers[-1] < uppers[0]


def test_a_search_that_does_worse_with_more_states_is_overruled():
    risks, asked = {1: 9.0, 2: 5.0, 3: 2.0, 4: 4.0, 5: 3.0}, []

    def search(states):
        asked.append(states)
        return Scored(Modes.of(np.ones(states), np.ones(states)), risks[states])

    best = never_rising(search, lambda states: 5 - states * 1.2, 5)
    assert (best.kernel.states, best.risk, asked) == (3, 2.0, [5, 4, 3])


@pytest.mark.parametrize("law", [Coefficients(wavy(200)), Mixture([Term(1, 1.5), Term(-2, 2, 3)])])
def test_a_horizon_never_loses_to_the_kernel_for_all_lags(law):
    values = dense.coefficients(law, 200)
    for states in (2, 5, 7):
        endless = np.sum((values - dense.mode_coefficients(state_bounds(law, states).kernel, 200)) ** 2)
        assert state_bounds(law, states, 200).upper <= endless


HAR = sum(share / days * (np.arange(22) < days) for share, days in [(0.36, 1), (0.28, 5), (0.28, 22)])


@pytest.mark.parametrize(
    ("law", "states", "known"),
    [
        (arfima(0.3, ar=[0] * 11 + [0.6]), 6, 0.32299220),
        (arfima(0.3, ar=[0] * 11 + [0.6]), 8, 0.22484047),
        (arfima(0.2, ma=[0] * 11 + [-0.6]), 4, 0.26335712),
        (Coefficients(HAR, "observations"), 4, 0.00124538),
    ],
)
def test_the_search_leaves_the_local_minimum_next_to_the_truncation(law, states, known):
    """The known risks are those of kernels from an independent search."""
    found = state_bounds(law, states)
    assert found.upper <= known
    assert found.upper == close_to(dense.risk_of_modes(law, found.kernel), 1e-8)


def test_harmonics_may_have_different_numbers_of_modes():
    law = Seasonal(0.3, 52)
    state = plan(law, 0.002).state
    assert 104 < state.modes <= 123 and state.risk <= 0.002
    assert state.risk == close_to(excess_risk(law, state.kernel), 1e-8)


def test_a_filter_that_is_out_of_reach_is_told_of_a_horizon_that_helps():
    law = Coefficients(np.arange(1.0, 401) ** -0.6)
    with pytest.raises(InputError, match="up to 64 states") as caught:
        plan(law, 1e-6)
    assert f"horizon 400: {plan(law, 1e-6, horizon=400).state.modes} states" in caught.value.remedy


@pytest.mark.parametrize("guess", [-3, 1, 20, 37, 64, 90])
def test_a_plan_finds_its_count_in_few_tries_from_any_guess(guess):
    for answer in (1, 2, 36, 37, 63, 64):
        asked = []
        assert first_true(lambda count: asked.append(count) or count >= answer, guess, 64) == answer  # noqa: B023
        assert len(asked) <= (2 if guess == answer else 12)


def test_targets_that_share_their_decays_are_fitted_as_if_stacked():
    lags = np.arange(1.0, 81)
    values = np.column_stack([lags**-0.8, np.cos(0.4 * lags) / lags, np.sin(0.4 * lags) * 0.9**lags])
    fitter = Fitter(LagSamples(lags, values, np.ones(80)))
    start = fitter.weighted(Modes.of([1, 1, 1], [0.05, 0.7, 0.2], [0, 0, 0.5]))

    def residuals(point):
        powers = np.exp(np.outer(lags - 1, -point[:3] + [0, 0, 1j * point[3]]))
        columns = np.column_stack([powers.real, powers[:, 2].imag])
        return (values - columns @ np.linalg.lstsq(columns, values)[0]).ravel()

    point = np.array([0.05, 0.7, 0.2, 0.5])
    gradient = optimize.approx_fprime(point, lambda each: np.sum(residuals(each) ** 2), 1e-8)
    matrix, pulls = start.normal_equations()
    assert -2 * pulls == pytest.approx(gradient, rel=1e-4)
    apart = [Fit(LagSamples(lags, each, np.ones(80)), start.modes).normal_equations()[0] for each in values.T]
    assert matrix == pytest.approx(sum(apart), rel=1e-10)
    fit = fitter.improved(start, progress=1e-9)
    assert fit.risk == close_to(2 * optimize.least_squares(residuals, point).cost, 1e-6)
    fitted = np.column_stack([dense.mode_coefficients(kernel, 80) for kernel in fit.kernels])
    assert fit.risk == close_to(np.sum((values - fitted) ** 2), 1e-10)


@pytest.mark.parametrize("frequencies", [[0, 0, 0], [0, 0.7, math.pi]])
def test_the_compressed_hankel_matrix_bounds_the_whole_one_closely(frequencies):
    modes = Modes.of([1, 0.3, 0.1, 1e-9], [0.3, 0.01, 0.002, 1e-4], [*frequencies, 0], [0, 1, 0, 0])
    values, scales = dense.mode_coefficients(modes, 999).astype(float), root_weights(np.arange(500.0))
    sizes = linalg.svdvals(linalg.hankel(values[:500], values[499:]) * np.outer(scales, scales))
    for negligible in (0, 1e-6):
        matrix = WeightedHankel(Expansion.of_modes(modes), 500, negligible=negligible)
        for states in (0, 1, 2):
            assert 0.7 < matrix.lower(states) / np.sum(sizes[states:] ** 2) <= 1


def test_a_search_that_would_take_too_long_names_the_states_that_would_do(monkeypatch):
    monkeypatch.setattr("memlaw.state.optimal.general._MOST_WORK", 2e4)
    law = Coefficients(np.random.default_rng(0).uniform(-0.01, 0.01, 80), input="observations")
    with pytest.raises(InputError, match="at most") as refusal:
        state_bounds(law, 20)
    most = int(refusal.value.remedy.split()[4])
    assert 0 < most < 20 and state_bounds(law, most).upper < state_bounds(law, 0).upper
