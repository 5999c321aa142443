"""Power laws with exponents below 1, whose weights have no finite sum."""

import math
from functools import cache

import mpmath
import numpy as np
import pytest
from scipy import linalg

import memlaw
from memlaw import Algebraic, Exponential, Fractional, InputError, Mixture, Modes, Term
from memlaw_service.operations.registry import HANDLERS, answer
from tests.support import close_to
from tests.twins import dense, precise

mp = mpmath.mp.clone()
mp.dps = 40

CLOSE_EXPONENTS = Mixture([Term(0.5, 0.51), Term(1, 0.53, 3)])
BOTH_SIGNS = Mixture([Term(1, 0.55), Term(-0.5, 2)])
CANCELLING = Mixture([Term(1, 0.4), Term(-1, 0.4, 1), Term(0.01, 0.6)])
FINITE_ENERGY = [
    Algebraic(0.500001),
    Algebraic(0.51, 0.3),
    Algebraic(0.75),
    Algebraic(0.999),
    CLOSE_EXPONENTS,
    BOTH_SIGNS,
]
INFINITE_ENERGY = [Algebraic(0.5), Algebraic(0.01, -2), Mixture([Term(1, 0.3, 2), Term(-0.5, 2)])]


def weights(law, count):
    lags = np.arange(1.0, count + 1)
    return sum(c * (lags + shift) ** -alpha for c, alpha, shift in law.terms)


@cache
def products(law, after, apart=0):
    """Σ a_j·a_(j + apart) over j > after: 400 terms, and then binomial series of Hurwitz zeta functions."""
    terms = [[mp.mpf(each) for each in term] for term in law.terms]

    def weight(lag):
        return mp.fsum(c * (lag + shift) ** -alpha for c, alpha, shift in terms)

    head = mp.fsum(weight(j) * weight(j + apart) for j in range(after + 1, after + 401))
    # A divergent zeta function of cancelling terms stands for its finite part.
    return head + mp.fsum(
        c
        * k
        * mp.binomial(-beta, n)
        * (t + apart - s) ** n
        * mp.zeta(alpha + beta + n + 1e-25 * mp.one, after + 401 + s)
        for c, alpha, s in terms
        for k, beta, t in terms
        for n in range(8 if t + apart != s else 1)
    )


def risk_of_modes(law, kernel):
    """For terms with whole shifts: Σ (j + shift)^−α·x^j is a polylogarithm without its first terms."""
    modes = [(precise.mp.mpf(w), precise.mp.mpf(rate)) for w, rate in zip(kernel.weights, kernel.rates, strict=True)]
    exp = precise.mp.exp

    def cross(alpha, shift, rate):
        if rate > 2:
            return sum(exp(-rate * j) * precise.mp.mpf(j + 1 + shift) ** -alpha for j in range(30))
        first = sum(exp(-rate * j) * precise.mp.mpf(j) ** -alpha for j in range(1, int(shift) + 1))
        return (precise.polylog(alpha, rate) - first) * exp(rate * (shift + 1))

    crosses = sum(c * w * cross(alpha, shift, rate) for c, alpha, shift in law.terms for w, rate in modes)
    return products(law, 0) - 2 * crosses - sum(w * v / precise.mp.expm1(-r - s) for w, r in modes for v, s in modes)


def covariances(law, count):
    """Of the moving average (1 + Σ a_j·B^j)·ε."""
    return np.append(1, weights(law, count - 1)) + [float(products(law, 0, lag)) for lag in range(count)]


@pytest.mark.parametrize("law", [*FINITE_ENERGY, CANCELLING])
@pytest.mark.parametrize("context", [0, 1000, 10**9])
def test_the_gap_is_the_energy_of_the_tail(law, context):
    assert memlaw.context_gap(law, context) == close_to(products(law, context), 1e-11)


@pytest.mark.parametrize("law", [*FINITE_ENERGY, CANCELLING])
def test_the_risk_of_a_kernel_counts_all_the_slow_energy(law):
    kernel = Modes.of([0.7, 0.1, 1e-4], [0.9, 0.02, 1e-7])
    assert memlaw.excess_risk(law, kernel) == close_to(risk_of_modes(law, kernel), 1e-10)
    misses = weights(law, 50) - kernel.coefficients(50)
    assert memlaw.excess_risk(law, kernel, 50) == close_to(misses @ misses + products(law, 50), 1e-10)


@pytest.mark.parametrize("law", FINITE_ENERGY[:-1])
def test_designed_kernels_have_their_stated_risk_and_can_be_read_back(law):
    found = [memlaw.state_bounds(law, modes) for modes in (1, 6, 20)]
    assert found[0].upper > found[1].upper > found[2].upper
    for each in found:
        kernel = Modes.of(**each.kernel.to_dict())
        assert each.lower < each.upper == close_to(risk_of_modes(law, kernel), 1e-8)


@pytest.mark.parametrize("law", [Algebraic(0.51), Algebraic(0.8), CLOSE_EXPONENTS])
def test_an_audit_finds_the_best_weights(law):
    best = memlaw.state_bounds(law, 3).kernel
    found = memlaw.audit(law, best)
    assert found.risk == close_to(risk_of_modes(law, best), 1e-8)
    assert found.readout_risk == close_to(risk_of_modes(law, found.readout), 1e-8)


@pytest.mark.parametrize("law", [*FINITE_ENERGY, Mixture([Term(1, 0.51), Term(1, 0.52), Term(-0.1, 0.52, 1)])])
def test_the_floor_is_the_sum_of_the_shortfalls(law):
    shortfalls = np.maximum(np.abs(weights(law, 2000)) - 2 * 0.95 ** np.arange(2000), 0)[1:]
    assert memlaw.stability_floor(law, 0.95, 2).floor == close_to(shortfalls @ shortfalls + products(law, 2000), 1e-9)


def test_the_crossing_floor_integrates_every_slow_term():
    found = memlaw.stability_floor(Mixture([Term(1, 0.51), Term(2, 0.53)]), 0.9, 1)
    lag = found.crossing_lag
    assert 4 * found.crossing_floor == close_to(
        lag**-0.02 / 0.02 + 4 * lag**-0.04 / 0.04 + 4 * lag**-0.06 / 0.06, 1e-11
    )


@pytest.mark.parametrize("law", [Algebraic(0.501, 0.3), Algebraic(0.75), Algebraic(0.999), CLOSE_EXPONENTS, BOTH_SIGNS])
def test_the_divergence_of_a_block_is_that_of_its_covariances(law):
    own = linalg.toeplitz(covariances(law, 6))
    for reference in (None, Fractional(0.3)):
        other = linalg.toeplitz(dense.autocovariances(reference, 5).astype(float)) if reference else np.eye(6)
        ratios = linalg.eigvalsh(own, other)
        assert memlaw.kl_divergence(law, 6, reference).kl == close_to(np.sum(ratios - 1 - np.log(ratios)) / 2, 1e-9)


def test_the_rate_of_a_divergence_knows_the_pole_of_a_moving_average():
    law, reference = Algebraic(0.6), Fractional(0.3)

    def ratio(frequency):
        return abs((1 + precise.transfer(law, frequency)) * (1 - precise.transfer(reference, frequency))) ** 2

    assert memlaw.kl_divergence(law, 2, reference).rate == close_to((precise.circle_mean(ratio, 36) - 1) / 2, 1e-9)
    assert memlaw.kl_divergence(law, 2, Fractional(-0.15)).rate == math.inf
    assert memlaw.kl_divergence(Algebraic(0.6, -0.5, "observations"), 2, law).rate < math.inf
    assert memlaw.kl_divergence(law, 2, Algebraic(0.6, -0.5, "observations")).rate == math.inf


@pytest.mark.parametrize("law", [Algebraic(0.51), BOTH_SIGNS])
def test_simulated_paths_hold_the_variance_of_the_distant_past(law):
    values = memlaw.simulate(law, 4, paths=20_000, seed=1).values
    expected = covariances(law, 4)
    assert np.mean(values[:, 0] ** 2) == close_to(expected[0], 0.04)
    assert np.mean((values[:, 3] - values[:, 0]) ** 2) == close_to(2 * (expected[0] - expected[3]), 0.04)


def test_an_autoregression_with_negative_weights_has_the_gaps_of_its_spectrum():
    law = Algebraic(0.51, -0.5, "observations")
    spectrum = cache(lambda frequency: precise.spectrum(law, frequency))
    own = [float(precise.circle_mean(lambda w, k=k: spectrum(w) * precise.mp.cos(k * w), 20)) for k in range(7)]
    assert memlaw.context_gaps(law, range(7)) == pytest.approx(dense.durbin(np.array(own))[2] - 1, rel=1e-9)
    assert memlaw.context_gap(law, 10**15) == close_to(0.49**2 / 1e15, 1e-5)
    best = memlaw.state_bounds(law, 2)
    error = np.convolve(np.append(1, -best.kernel.coefficients(6)), np.append(1, -best.kernel.coefficients(6))[::-1])
    assert memlaw.excess_risk(law, best.kernel, 6) == close_to(error @ np.append(own[:0:-1], own) - 1, 1e-9)
    assert best.lower < best.upper == close_to(memlaw.excess_risk(law, best.kernel), 1e-9)


@pytest.mark.parametrize(
    ("build", "code"),
    [
        (lambda: Algebraic(0.7, 1e-30, "observations"), "explosive_autoregression"),
        (lambda: Algebraic(0.7, -2, "observations"), "explosive_autoregression"),
        (lambda: Mixture([Term(1e-30, 0.9), Term(-0.1, 2)], "observations"), "explosive_autoregression"),
        (lambda: Algebraic(0.5, -0.1, "observations"), "out_of_range"),
        (lambda: memlaw.kl_divergence(Algebraic(0.7, -0.01), 5), "not_invertible"),
        (lambda: memlaw.kl_divergence(Mixture([Term(-1e-9, 0.7), Term(0.1, 2)]), 5), "not_invertible"),
        (lambda: memlaw.kl_divergence(Fractional(0.1), 5, Algebraic(0.4)), "not_applicable"),
        (lambda: memlaw.plan(Algebraic(0.51), 1e-6), "tolerance_out_of_reach"),
    ],
)
def test_what_has_no_answer_is_refused(build, code):
    with pytest.raises(InputError) as refusal:
        build()
    assert refusal.value.code == code


def test_a_mixture_of_both_signs_can_be_a_stable_autoregression():
    law = Mixture([Term(-1e-9, 0.7), Term(0.1, 2)], "observations")
    near = Algebraic(2, 0.1, "observations")
    assert memlaw.context_gap(law, 3) == close_to(memlaw.context_gap(near, 3), 1e-5)
    assert law.spectrum_floor == 0


@pytest.mark.parametrize("candidate", [Algebraic(0.7, 0.2), Algebraic(0.3, -0.1), Algebraic(1e-6, 0.1)])
@pytest.mark.parametrize("law", [Fractional(0.3), memlaw.arfima(0.3, ar=[0.5]), Exponential(Modes.of([1], [0.5]))])
def test_a_slow_candidate_has_a_risk_once_it_is_cut(law, candidate):
    assert memlaw.excess_risk(law, candidate, 40) == close_to(
        dense.risk_of_coefficients(law, weights(candidate, 40)), 1e-9
    )
    if not law.reads_innovations or candidate.alpha < 0.5:
        assert memlaw.excess_risk(law, candidate) == math.inf


def test_one_slow_law_scores_another():
    expected = mp.zeta(2 * 0.51) - 4 * mp.zeta(mp.mpf(0.51) + 0.55) + 4 * mp.zeta(2 * 0.55)
    assert memlaw.excess_risk(Algebraic(0.51), Algebraic(0.55, 2)) == close_to(expected, 1e-11)


def test_a_spectrum_that_vanishes_makes_up_for_a_slow_candidate():
    law, candidate = Fractional(-0.45), Algebraic(0.45, -0.1)
    assert memlaw.excess_risk(law, candidate) == close_to(precise.risk_of_law(law, candidate, 36), 1e-9)


@pytest.mark.parametrize("law", [*INFINITE_ENERGY, Algebraic(0.51)])
@pytest.mark.parametrize("horizon", [40, 5000])
def test_a_horizon_makes_every_budget_finite(law, horizon):
    found, values = memlaw.plan(law, 1e-6, horizon=horizon), weights(law, horizon)
    misses = values - dense.mode_coefficients(found.state.kernel, horizon)
    assert 1e-6 >= found.state.risk == close_to(misses @ misses, 1e-6)
    assert found.context.length == horizon
    shortfalls = np.maximum(np.abs(values) - 0.95 ** np.arange(horizon), 0)[1:]
    assert memlaw.stability_floor(law, 0.95, 1, horizon).floor == close_to(shortfalls @ shortfalls, 1e-10)
    assert memlaw.audit(law, found.state.kernel, horizon=horizon).risk <= found.state.risk * (1 + 1e-6)


TAKE_A_LAW = [name for name, handler in HANDLERS.items() if "law" in handler.operation.request.model_fields]


@pytest.mark.parametrize("name", [name for name in TAKE_A_LAW if not name.startswith("plots/")])
def test_without_a_horizon_infinite_variance_is_refused_by_every_operation(name):
    example = {"tolerance": 0.1} if name == "plan" else HANDLERS[name].example
    example = {field: value for field, value in example.items() if field != "horizon"}
    usual, found = (answer(name, example | {"law": {"kind": "algebraic", "alpha": alpha}}) for alpha in (1.1, 0.5))
    if name == "state/compress":
        assert b'"risk"' in usual and b'"risk"' not in found
    elif isinstance(usual, bytes):
        assert (found.code, found.field) == ("not_applicable", "law") and "horizon" in found.remedy
    else:
        assert found.code == usual.code


@pytest.mark.parametrize("predict", ["value", "mean", "path"])
def test_further_ahead_infinite_variance_still_needs_a_horizon(predict):
    law, ahead = Algebraic(0.3), {"lead": 5, "predict": predict}
    rows = np.lib.stride_tricks.sliding_window_view(weights(law, 2004), 2000)
    squares = {"value": rows[-1] ** 2, "mean": rows.mean(axis=0) ** 2, "path": np.mean(rows**2, axis=0)}[predict]
    assert memlaw.zero_memory_risk(law, 2000, **ahead) == close_to(squares.sum(), 1e-12)
    for call in (
        lambda: memlaw.context_gap(law, 10, **ahead),
        lambda: memlaw.excess_risk(law, law, 10, **ahead),
        lambda: memlaw.stability_floor(law, 0.9, 1, **ahead),
    ):
        with pytest.raises(InputError, match="horizon"):
            call()


@pytest.mark.parametrize(
    "law", [Mixture([Term(1, 0.51), Term(1, 0.55)]), Algebraic(0.51, -0.5, "observations"), Fractional(-0.2)]
)
def test_the_risk_of_a_path_is_the_mean_over_its_leads(law):
    candidate = Algebraic(0.51, 0.2)
    risks = [memlaw.excess_risk(law, candidate, lead=lead) for lead in (1, 2, 3)]
    assert memlaw.excess_risk(law, candidate, lead=3, predict="path") == close_to(np.mean(risks), 1e-10)


def test_compress_follows_a_nearly_constant_term_beside_a_steep_one():
    assert memlaw.compress(Mixture([Term(1, 1e-6), Term(2, 2)]), 10, 1e-3).relative_error <= 1e-3


@pytest.mark.parametrize(
    "answer",
    [
        lambda law, horizon: memlaw.plan(law, 1e-2, horizon=horizon).state.risk,
        lambda law, horizon: memlaw.state_bounds(law, 1, horizon).upper,
        lambda law, horizon: memlaw.audit(law, Modes.of([1], [0.1]), horizon=horizon).risk,
        lambda law, horizon: memlaw.export(law, 1, horizon=horizon).risk,
        memlaw.zero_memory_risk,
    ],
)
def test_a_horizon_is_any_positive_whole_number(answer):
    law = Algebraic(0.4, 0.3)
    assert answer(law, 1e1) == answer(law, 10)
    for horizon in (-5, 0, 2.5):
        with pytest.raises(InputError, match="horizon"):
            answer(law, horizon)


def test_a_negative_context_has_no_leading_order():
    with pytest.raises(InputError, match="context"):
        memlaw.leading_order(Fractional(0.3), -5)
