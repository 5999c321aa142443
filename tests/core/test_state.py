import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, optimize

from memlaw import (
    Algebraic,
    Fractional,
    InputError,
    StateSpace,
    Unresolved,
    excess_risk,
    plan,
    state_bounds,
    zero_memory_risk,
)
from memlaw.numerics import cauchy, newton
from memlaw.outcomes import ceiling
from memlaw.state.optimal import one_signed as design
from tests.support import autoregression, close_to, fractional_laws, innovation_laws, laws, log_uniform, reference_rows
from tests.twins import precise
from tests.twins.precise import mp

KINDS = {"algebraic": Algebraic, "fractional": Fractional}


def resolved_share(risks):
    return np.mean([isinstance(risk, float) for risk in risks])


def assert_true_risk(law, bounds):
    expected = precise.risk_of_modes(law, bounds.kernel.weights, bounds.kernel.rates)
    if isinstance(bounds.upper, Unresolved):
        assert bounds.lower <= expected <= bounds.upper.at_most < 1e-24 * zero_memory_risk(law)
    else:
        assert bounds.upper == close_to(expected, max(1e-9, 1e-14 / math.sqrt(expected)))


@pytest.mark.parametrize("row", reference_rows("state.json"), ids=lambda row: f"{row['law']}-{row['modes']}")
def test_the_best_known_risks_are_reached(row):
    fields = dict(row["law"])
    law = KINDS[fields.pop("kind")](**fields)
    bounds = state_bounds(law, row["modes"])
    assert bounds.upper <= row["best_known_risk"] * (1 + 1e-6)
    assert bounds.upper / 2.7 <= bounds.lower <= row["best_known_risk"]
    assert_true_risk(law, bounds)


def test_upper_is_the_risk_of_the_returned_kernel():
    uppers = []

    @given(fractional_laws | innovation_laws, st.integers(1, 64))
    @settings(max_examples=30, derandomize=True)
    def check(law, modes):
        assert_true_risk(law, bounds := state_bounds(law, modes))
        uppers.append(bounds.upper)

    check()
    assert resolved_share(uppers) >= 0.5


@pytest.mark.parametrize(
    ("alpha", "share", "modes"), [(1.1, 0.9, 20), (1.0, -0.6, 5), (1.5, 0.999, 12), (10.0, 0.8, 2), (3.7, -0.7, 40)]
)
def test_upper_is_the_true_risk_for_autoregressions(alpha, share, modes):
    law = autoregression(alpha, share)
    assert_true_risk(law, bounds := state_bounds(law, modes))
    assert isinstance(bounds.upper, float) or modes == 40


def test_the_bracket_is_narrow():
    uppers = []

    @given(laws, st.integers(1, 64))
    @settings(max_examples=150)
    def check(law, modes):
        bounds = state_bounds(law, modes)
        assert len(bounds.kernel) == modes
        assert 0 < bounds.lower <= ceiling(bounds.upper)
        assert isinstance(bounds.upper, Unresolved) or bounds.upper <= 2.7 * bounds.lower
        assert isinstance(bounds.upper, float) or bounds.lower < 1e-24 * zero_memory_risk(law)
        uppers.append(bounds.upper)

    check()
    assert resolved_share(uppers) >= 0.4


@given(laws, st.integers(1, 64))
@settings(max_examples=30)
def test_quadrature_errors_stay_well_inside_the_allowance(law, modes):
    with pytest.MonkeyPatch.context() as patch:
        # Stopping the factorisation early errs on the safe side, and would hide the quadrature's error.
        patch.setattr(cauchy, "_NEGLECTED_SHARE", 1e-8)
        lower = state_bounds(law, modes).lower
        patch.setattr(design, "_NODES_BETWEEN_POLES", 6)
        patch.setattr(type(law), "quadrature_step", 0.1)
        finer = state_bounds(law, modes).lower
    assert lower == close_to(finer, design._ALLOWANCE / 10)


def test_small_cauchy_eigenvalues_keep_their_digits():
    points = np.geomspace(0.05, 1, 30)
    weights = points**6
    entries = [(mp.mpf(p), mp.sqrt(w)) for p, w in zip(points, weights, strict=True)]
    eigenvalues = sorted(mp.eigsy(mp.matrix([[a * b / (p + q) for p, a in entries] for q, b in entries]), True))
    for skip in (1, 12, 26):
        expected = float(mp.fsum(eigenvalues[:-skip]))
        assert expected * (1 - 1e-3) <= cauchy.eigenvalue_tail(points, weights, skip) <= expected * (1 + 1e-13)


@given(laws, st.integers(1, 6), st.integers(0, 2**32))
@settings(max_examples=40)
def test_no_system_near_the_best_one_is_below_lower(law, modes, seed):
    """Dense perturbations of the best system, whose poles turn complex when they are large."""
    rng = np.random.default_rng(seed)
    bounds = state_bounds(law, modes)
    leaks = np.sqrt(-np.expm1(-bounds.kernel.rates))
    change = 10 ** rng.uniform(-6, 0) * leaks[:, None] * rng.standard_normal((modes, modes)) * leaks
    matrix = np.diag(bounds.kernel.decays) + change
    if (radius := np.abs(np.linalg.eigvals(matrix)).max()) >= 1:
        matrix /= 1.001 * radius
    assert ceiling(excess_risk(law, StateSpace(matrix, bounds.kernel.weights / leaks, leaks))) >= bounds.lower


@pytest.mark.parametrize(
    "law", [Algebraic(1.1), Algebraic(3.0, -2), Fractional(0.45), Fractional(-0.4), autoregression(1.5, 0.99)], ids=str
)
@pytest.mark.parametrize("modes", [1, 2, 3, 4])
def test_no_optimised_system_is_below_the_bounds(law, modes):
    """Optimise over every stable denominator, with real or complex roots, and the best numerator for it."""
    warped = np.exp(np.arange(-45, 12, 0.125))
    weights = 2 / np.pi * 0.125 * warped * law.spectrum(warped)
    weights[0] /= -math.expm1(-0.125 * (1 - 2 * law.pole))
    points, target = 1j * warped, law.frequency_response(warped) * np.sqrt(weights)

    def denominators(parameters):
        factors = np.exp(np.clip(parameters, -25, 6))
        return [[1, *factors[k : k + 2]] for k in range(0, modes, 2)]

    def fit(parameters):
        basis = [
            points**k / np.polyval(each, points) for each in denominators(parameters) for k in range(len(each) - 1)
        ]
        columns = (np.array(basis) * np.sqrt(weights)).view(float).T
        norms = linalg.norm(columns, axis=0)
        numerators = linalg.lstsq(columns / norms, target.view(float))[0] / norms
        return numerators, columns @ numerators - target.view(float)

    def as_system(parameters):
        """The bilinear transform of the fitted sections."""
        sections = [linalg.companion(each)[::-1, ::-1] for each in denominators(parameters)]
        inflow = np.concatenate([np.eye(len(section))[-1] for section in sections])
        generator, identity = linalg.block_diag(*sections), np.eye(modes)
        matrix = linalg.solve(identity - generator, identity + generator)
        return StateSpace(matrix, fit(parameters)[0], 2 * linalg.solve(identity - generator, inflow))

    bounds, rng = state_bounds(law, modes), np.random.default_rng(modes)
    starts = rng.uniform(-5, 0, (5, modes))
    found = [optimize.least_squares(lambda x: fit(x)[1], start, method="lm", max_nfev=300).x for start in starts]
    risks = [ceiling(excess_risk(law, as_system(parameters))) for parameters in [*starts, *found]]
    assert bounds.lower <= bounds.upper * (1 - 1e-6) <= min(risks)
    assert min(risks) < 1.05 * bounds.upper, "the search is too weak to test the bound"


@given(laws, log_uniform(1e-15, 2))
def test_plan_agrees_with_the_bounds(law, share):
    tolerance = share * min(zero_memory_risk(law), 1)
    budget = plan(law, tolerance).state
    assert budget.risk == state_bounds(law, budget.modes).upper
    assert ceiling(budget.risk) <= tolerance
    assert state_bounds(law, budget.modes_lower).lower <= tolerance
    if budget.modes:
        assert state_bounds(law, budget.modes - 1).upper > tolerance
        assert state_bounds(law, budget.modes_lower - 1).lower > tolerance


@pytest.mark.parametrize("law", [Fractional(0.3), Algebraic(6)])
def test_a_tolerance_out_of_reach_names_one_that_works(law):
    with pytest.raises(InputError) as refusal:
        plan(law, 1e-40)
    suggested = float(refusal.value.remedy.split()[-1].rstrip("."))
    assert ceiling(plan(law, suggested).state.risk) <= suggested


def test_the_design_converges_at_the_very_edge_of_stationarity():
    assert state_bounds(Fractional(0.5 - 1e-13), 32).upper == close_to(
        state_bounds(Fractional(0.499999), 32).upper, 1e-4
    )


def test_every_search_for_a_usual_law_converges(monkeypatch):
    searches = []

    def recorded(objective, start):
        searches.append(newton.minimise(objective, start))
        return searches[-1]

    monkeypatch.setattr(design, "minimise", recorded)
    for law in (Fractional(0.3), Fractional(-0.49), Algebraic(1.1), autoregression(1.5, 0.999)):
        for modes in (1, 8, 32, 64):
            state_bounds(law, modes)
    assert len(searches) > 16 and all(converged for _, converged in searches)


@pytest.mark.parametrize("law", [Fractional(0.3), Algebraic(1.1)], ids=str)
def test_a_search_that_stops_short_still_gives_true_bounds(law, monkeypatch):
    best = state_bounds(law, 8)
    monkeypatch.setattr(newton, "_MOST_STEPS", 0)
    short = state_bounds(law, 8)
    assert short.lower < best.upper < short.upper
    assert_true_risk(law, short)
    # The objective at the start is above the best risk, so it must not rule out a tolerance.
    assert design.OneSignedDesigner(law).quick_lower(8) == short.lower


def test_a_search_that_diverges_falls_back_on_its_start(monkeypatch):
    def astray(objective, start):
        is_white = objective.func is design.WhiteObjective
        return newton.minimise(objective, start) if is_white else (objective(start - 3), False)

    best = state_bounds(Fractional(0.3), 8)
    monkeypatch.setattr(design, "minimise", astray)
    assert best.upper < state_bounds(Fractional(0.3), 8).upper < 2 * best.upper


def test_risks_scale_with_variance_and_amplitude():
    unit, large = state_bounds(Algebraic(1.3), 9), state_bounds(Algebraic(1.3, -1e40, variance=1e-100), 9)
    assert large.upper == close_to(unit.upper * 1e-20, 1e-9)
    assert large.lower == close_to(unit.lower * 1e-20, 1e-9)


def test_white_noise_needs_nothing():
    result = plan(Fractional(0), 1e-9)
    assert (result.state.modes, result.context.length, result.stability.max_margin) == (0, 0, math.inf)
