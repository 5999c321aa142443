"""Gaps and predictors further ahead, against the normal equations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, special

import memlaw
from memlaw import (
    Algebraic,
    Coefficients,
    Cyclic,
    Fractional,
    InputError,
    Modes,
    PathModes,
    Seasonal,
    SeasonalArfima,
    arfima,
)
from memlaw.outcomes import ceiling
from tests.random_laws import each_law
from tests.support import close_to
from tests.twins import dense

each_kind = pytest.mark.parametrize("predict", ["value", "mean", "path"])
HOURLY = SeasonalArfima(0.3, [{"period": 6, "d": 0.2, "ma": [-0.3]}], ar=[0.5])


def assert_solves_normal_equations(law, predict, cases, covariances=None):
    for context, lead in cases:
        asked = {"lead": lead, "predict": predict}
        best, gap, weights = dense.window_ahead(law, context, lead, predict, covariances)
        assert memlaw.best_error(law, **asked) == close_to(best, 1e-11)
        found, noise = memlaw.context_gap(law, context, **asked), 1e-14 * best * (1 + memlaw.zero_memory_risk(law))
        assert ceiling(found) == pytest.approx(gap, rel=1e-8, abs=noise) or gap <= found.at_most < 1e-9 * best
        if context:
            predictor = memlaw.finite_predictor(law, context, **asked)
            rows = predictor.path_weights if predict == "path" else predictor.weights[None]
            assert rows == pytest.approx(weights, abs=1e-8 * max(np.abs(weights).max(), 1))
            shorter = dense.window_ahead(law, 1, lead, predict, covariances)[1]
            assert predictor.gaps[[0, -1]] == pytest.approx([shorter, gap], rel=1e-8, abs=noise)


@each_kind
@each_law(2)
def test_gaps_and_weights_equal_a_dense_solve(law, predict):
    covariances = dense.autocovariances(law, 70)
    assert_solves_normal_equations(law, predict, [(0, 3), (5, 2), (3, 30), (40, 13)], covariances)


@each_kind
@pytest.mark.parametrize(
    "law",
    [
        *(Fractional(d, differences=count) for d, count in [(0.49, 0), (-0.45, 1), (0.2, 2), (0, 1)]),
        Fractional(-0.3, ar=[0.6], ma=[0.2], differences=1),
        Cyclic(ar=[0.5, 0, -0.3], differences=2),
        Seasonal(0.4, 12),
        HOURLY,
        replace(HOURLY, differences=1),
    ],
    ids=str,
)
def test_differenced_and_seasonal_laws_are_about_the_users_own_values(law, predict):
    longest = 80 if predict == "path" else 600
    assert_solves_normal_equations(law, predict, [(0, 5), (17, 7), (100, longest)], law.process.autocovariances(700))


@pytest.mark.parametrize(
    ("d", "context", "lead", "gaps"),
    [
        (0.4, 336, 1, [4.7616189e-4] * 3),
        (0.4, 336, 96, [1.9973572e-2, 1.0919460e-2, 1.1763612e-2]),
        (0.3, 100, 22, [6.1726449e-3, 3.9720564e-3, 4.1437670e-3]),
    ],
)
def test_known_gaps_of_fractional_noise(d, context, lead, gaps):
    for predict, gap in zip(["value", "mean", "path"], gaps, strict=True):
        assert memlaw.context_gap(Fractional(d, 2), context, lead=lead, predict=predict) == close_to(2 * gap, 1e-7)


@each_kind
@pytest.mark.parametrize(("d", "differences"), [(0.45, 0), (-0.3, 0), (-0.4, 1), (0.3, 2)])
def test_the_closed_form_and_the_operator_agree_at_the_longest_lead(d, differences, predict):
    closed, modal = Fractional(d, differences=differences), Fractional(d, ar=[0.5], ma=[-0.5], differences=differences)
    for context in (30, 10**4, 10**15):
        expected = memlaw.context_gap(closed, context, lead=10_000, predict=predict)
        assert memlaw.context_gap(modal, context, lead=10_000, predict=predict) == close_to(expected, 1e-8)


@each_kind
@pytest.mark.parametrize(
    "law",
    [
        arfima(0.3, [0.5]),
        Cyclic([(1, 0.3), (0, 0.1)]),
        Seasonal(0.2, 7),
        Algebraic(1.5),
        Algebraic(2, 0.3, "observations"),
    ],
    ids=str,
)
def test_far_gaps_tend_to_their_leading_order(law, predict):
    asked = {"context": 10**12, "lead": 50, "predict": predict}
    assert memlaw.context_gap(law, **asked) == close_to(memlaw.leading_order(law, **asked), 1e-6)


def test_a_power_law_further_ahead_is_a_zeta_sum():
    for alpha, context, lead in [(1.1, 0, 96), (9, 3, 10_000), (1.5, 10**9, 720)]:
        tails = special.zeta(2 * alpha, context + np.arange(1.0, lead + 1))
        assert memlaw.context_gap(Algebraic(alpha), context, lead=lead) == close_to(tails[-1], 1e-10)
        if alpha < 2:
            assert memlaw.context_gap(Algebraic(alpha), context, lead=lead, predict="path") == close_to(
                tails.mean(), 1e-10
            )


def test_a_finite_kernel_has_nothing_to_say_beyond_its_end():
    assert memlaw.context_gap(Coefficients([0.5, 0.4]), 0, lead=3) == 0


@pytest.mark.parametrize(
    ("asked", "field"), [({"lead": 0}, "lead"), ({"lead": 10_001}, "lead"), ({"predict": "sum"}, "predict")]
)
def test_a_bad_lead_is_refused(asked, field):
    with pytest.raises(InputError) as caught:
        memlaw.context_gap(Fractional(0.3), 10, **asked)
    assert caught.value.field == field


def dense_risk(law, rows, lead, predict):
    """Of forecasts with these weights on the last values: the window's gap, plus their distance from its own."""
    count = rows.shape[1]
    covariances = law.process.autocovariances(count + lead) if law.known_lags else None
    _, gap, best = dense.window_ahead(law, count, lead, predict, covariances)
    gram = np.eye(count) if law.reads_innovations else linalg.toeplitz(law.process.autocovariances(count - 1))
    return gap + np.mean(np.sum((rows - best) @ gram * (rows - best), axis=1))


def own_kernels(law, count, lead, predict, differences):
    """A law's best forecasts from the whole past, by running its recursion forward."""
    kernel = law.first_coefficients(count + lead)
    rows = []
    for step in range(lead):
        fed_back = 0 if law.reads_innovations else sum(kernel[step - 1 - k] * row for k, row in enumerate(rows))
        rows.append(kernel[step : step + count] + fed_back)
    return dense.targets(lead, predict, differences) @ np.array(rows)


RISKY = [
    Fractional(0.45, ar=[0.4], differences=1),
    Fractional(-0.3),
    Cyclic([(1.0, 0.2)], ma=[0.5]),
    Seasonal(0.3, 4),
    HOURLY,
    Algebraic(4),
    Coefficients([0.5, 0, 0.2, -0.1] + [0.01] * 20, "observations"),
]


@each_kind
@pytest.mark.parametrize("law", RISKY, ids=str)
def test_the_risk_of_a_cut_forecast_equals_a_dense_sum(law, predict):
    other = Algebraic(2.5, 0.3, law.input) if law.reads_innovations else Fractional(0.2, differences=law.differences)
    for candidate, context in [(law, 3), (law, 21), (other, 9)]:
        expected = dense_risk(law, own_kernels(candidate, context, 6, predict, law.differences), 6, predict)
        assert memlaw.excess_risk(law, candidate, context, lead=6, predict=predict) == pytest.approx(
            expected, rel=1e-8, abs=1e-17
        )


@each_kind
@pytest.mark.parametrize("law", RISKY, ids=str)
def test_the_risk_of_modes_equals_a_dense_sum(law, predict):
    modes, rng = Modes.of([0.3, -0.1], [0.4, 0.2], [0, 1], [0, 0.5]), np.random.default_rng(0)
    path = PathModes.with_readouts(modes, rng.normal(size=(5, 2)), rng.normal(size=(5, 2)))
    kernel, kernels = (path, map(path.at_lead, range(1, 6))) if predict == "path" else (modes, [modes])
    rows = np.array([each.coefficients(200) for each in kernels])
    for context in (None, 7):
        expected = dense_risk(law, rows[:, :context], 5, predict)
        assert memlaw.excess_risk(law, kernel, context, lead=5, predict=predict) == close_to(expected, 1e-8)
        assert memlaw.excess_risk(law, kernel.to_dict(), context, lead=5, predict=predict) == close_to(expected, 1e-8)


@pytest.mark.parametrize(("d", "other"), [(0.45, 0.01), (0.3, 0.2), (-0.2, 0.3)])
def test_the_risk_of_a_path_is_the_mean_over_its_leads(d, other):
    each = [memlaw.excess_risk(Fractional(d), Fractional(other), lead=lead) for lead in range(1, 5)]
    assert memlaw.excess_risk(Fractional(d), Fractional(other), lead=4, predict="path") == close_to(np.mean(each), 1e-8)


def test_a_path_needs_a_readout_for_each_lead():
    path = PathModes.with_readouts(Modes.of([1], [1]), [[0.3], [0.2]])
    for kernel, lead, predict in [(Modes.of([1], [1]), 2, "path"), (path, 3, "path"), (path, 2, "value")]:
        with pytest.raises(InputError) as caught:
            memlaw.excess_risk(Fractional(0.3), kernel, lead=lead, predict=predict)
        assert caught.value.code == "shape_mismatch"
