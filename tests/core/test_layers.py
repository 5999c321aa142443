"""Audits of trained layers."""

import math
import tracemalloc

import numpy as np
import pytest

from memlaw import Algebraic, Fractional, InputError, Unresolved, arfima, audit, context_gap, state_bounds
from memlaw.layers import parameters
from memlaw.layers.audit import Auditor
from memlaw.layers.channels import channels_of
from memlaw.outcomes import ceiling
from memlaw.stability.floor import stability_floor
from tests import random_laws
from tests.random_laws import each_law
from tests.support import close_to
from tests.twins import dense, precise
from tests.twins.precise import mp

LAYERS = {
    "S4D-Real": parameters.from_s4d(np.log(np.arange(1, 25)), math.log(0.003)),
    "S4D-Lin": parameters.from_s4d(np.full(8, math.log(0.5)), math.log(0.02), math.pi * np.arange(8)),
    "Mamba": parameters.from_mamba(np.log(np.arange(1, 17)), 0.001),
    "LRU": parameters.from_lru(np.linspace(-7, -2, 6), np.linspace(-6, 1, 6)),
}


def precise_projection(law, decays, horizon):
    """The normal equations, with enough digits for decays that almost coincide."""
    rates = [mp.mpc(rate, -frequency) for rate, frequency in zip(decays.rates, decays.frequencies, strict=True)]
    rates += [mp.conj(rate) for rate in rates if mp.im(rate)]
    xs = [mp.exp(-rate) for rate in rates]
    if horizon:
        values = [precise.coefficient(law, lag) for lag in range(1, horizon + 1)]
        energy, crosses = mp.fdot(values, values), [mp.fdot(values, (x**k for k in range(horizon))) for x in xs]
        gram = [[(1 - (x * y) ** horizon) / (1 - x * y) for x in xs] for y in xs]
    else:
        d, energy = mp.mpf(law.d), precise.zero_risk(law)
        crosses = [precise.autocovariance(law, 1) * mp.hyp2f1(1, 1 + d, 2 - d, x) for x in xs]
        halves = [(energy + 1) / 2 + x * cross for x, cross in zip(xs, crosses, strict=True)]
        gram = [
            [(f + g) / (1 - x * y) for x, f in zip(xs, halves, strict=True)] for y, g in zip(xs, halves, strict=True)
        ]
    return mp.re(energy - mp.fdot(crosses, mp.lu_solve(mp.matrix(gram), crosses)))


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize(
    ("law", "horizon"), [(Fractional(0.45), None), (Fractional(-0.3), None), (Algebraic(1.1), 300)]
)
def test_the_best_readout_of_crowded_decays(name, law, horizon):
    found = audit(law, LAYERS[name], horizon=horizon)
    with mp.workdps(250):
        assert found.risk == close_to(precise_projection(law, LAYERS[name], horizon), 1e-8)
    assert found.states == LAYERS[name].states == found.optimum.modes and found.readout_risk >= found.risk * (1 - 1e-12)
    assert found.ratio is None or found.ratio == found.risk / found.optimum.upper > 1


@each_law(1)
def test_the_readout_reaches_the_best_risk_for_decays_that_lie_apart(law):
    decays = random_laws.modes(np.random.default_rng(3), 3)
    found = audit(law, decays + decays[:1], gain=0.1)
    assert found.risk == close_to(dense.risk_of_modes(law, found.readout), 1e-6)
    assert found.floor == close_to(stability_floor(law, math.exp(-decays.rates.min()), 0.1).floor, 1e-9)


def test_the_optimum_passes_its_own_audit():
    law = Fractional(0.3, variance=5)
    assert audit(law, state_bounds(law, 12).kernel).ratio == close_to(1, 1e-6)
    assert isinstance(
        audit(Algebraic(2), parameters.from_rates(np.geomspace(1e-3, 5, 40)), horizon=64).risk, Unresolved
    )


def test_parameters_give_the_decays_of_their_layers():
    A, step = np.array([-0.5 + 40j, -30]), 0.1
    for discretization, decays in [("zoh", np.exp(A * step)), ("bilinear", (2 + A * step) / (2 - A * step))]:
        found = parameters.from_s4d(np.log(-A.real), math.log(step), A.imag, discretization).decays
        assert found == pytest.approx(decays.real + 1j * np.abs(decays.imag), rel=1e-13)
    assert parameters.from_poles([-0.5, 0.3], [0, -0.4]).decays == pytest.approx([-0.5, 0.3 + 0.4j])
    with pytest.raises(InputError, match="does not decay"):
        parameters.from_poles([0.8], [0.7])


def s4d_lin(count, step):
    return parameters.from_s4d(np.full(count, math.log(0.5)), math.log(step), math.pi * np.arange(count))


def lru(count, slowest=0.999):
    rng = np.random.default_rng(count)
    return parameters.from_lru(np.log(-np.log(rng.uniform(0.9, slowest, count))), np.log(rng.uniform(0, 6.28, count)))


def lag_columns(decays, horizon):
    """Each mode has unit energy."""
    powers = decays.decays ** np.arange(horizon)[:, None]
    powers /= np.linalg.norm(powers, axis=0)
    return np.hstack([powers.real, powers.imag[:, decays.paired]])


def dense_risk(law, decays, horizon, penalty=0.0):
    """By a singular value decomposition, with a penalty on the weights."""
    target, columns = law.first_coefficients(horizon), lag_columns(decays, horizon)
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    return np.sum((target - vectors @ (vectors.T @ target * values**2 / (values**2 + penalty**2))) ** 2)


@pytest.mark.parametrize("horizon", [512, 513, 1024, 20_000])
@pytest.mark.parametrize(
    "decays", [s4d_lin(32, 0.002), parameters.from_poles([-0.999, -0.99, 0.9])], ids=["waves", "signs"]
)
def test_an_oscillating_readout_is_right_at_every_horizon(decays, horizon):
    law = Algebraic(1.1)
    risk, readout, readout_risk = Auditor(law, horizon=horizon).scores(decays)
    target = law.first_coefficients(horizon)
    assert readout_risk == close_to(np.sum((target - dense.mode_coefficients(readout, horizon)) ** 2), 1e-8)
    assert readout_risk == close_to(dense_risk(law, decays, horizon, 1e-6), 1e-6)
    assert 0 < risk <= readout_risk < target @ target
    if horizon == 1024 and len(decays) == 32:
        assert round(risk, 2) == round(readout_risk, 2) == 0.79


@pytest.mark.parametrize("seed", range(12))
def test_floor_risk_readout_and_zero_are_in_order(seed):
    rng = np.random.default_rng(seed)
    law, horizon = [(Algebraic(1.1), 1024), (Algebraic(0.4), 12), (Fractional(0.3, variance=3), None)][seed % 3]
    count, step = int(rng.integers(1, 17)), 10 ** rng.uniform(-5, 1)
    auditor = Auditor(law, horizon=horizon)
    found = auditor(parameters.from_rates(step * np.arange(1, count + 1), rng.uniform(0, 3, count) * (seed > 8)))
    assert found.floor <= ceiling(found.risk) <= ceiling(found.readout_risk) <= auditor.zero_risk
    assert found.gain >= found.readout.gain
    assert found.floor == close_to(stability_floor(law, math.exp(-found.margin), found.gain, horizon).floor, 1e-9)


def test_the_floor_is_below_a_risk_that_needs_a_large_gain():
    found = audit(Algebraic(1.1), parameters.from_mamba(np.log(np.arange(1, 17)), 0.1), horizon=1024)
    assert round(found.risk, 4) == 0.0048 and 0 < found.floor < found.risk


@pytest.mark.parametrize(("law", "horizon"), [(Fractional(0.3), None), (Algebraic(1.1), 2000)])
def test_many_crowded_decays_against_the_normal_equations(law, horizon):
    decays = parameters.from_rates(10 ** np.random.default_rng(0).uniform(-1.5, 0.5, 48))
    with mp.workdps(200):
        assert Auditor(law, horizon=horizon).least_risk(decays) == close_to(
            precise_projection(law, decays, horizon), 1e-7
        )


def test_decays_that_round_to_one_span_the_polynomials():
    assert audit(Algebraic(1.1), parameters.from_rates([1e-30]), horizon=1).floor == 0
    law, lags = Algebraic(1.1), np.arange(100)
    (expected,) = np.polynomial.Legendre.fit(lags, law.first_coefficients(100), 2, full=True)[1][0]
    assert Auditor(law, horizon=100).least_risk(parameters.from_rates([1e-20, 1e-19, 1e-18])) == close_to(
        expected, 1e-9
    )


@pytest.mark.parametrize("law", [Fractional(0.3), arfima(0.4, ar=[0.5], ma=[0.3]), Algebraic(0.7)], ids=lambda _: "")
def test_a_whole_layer_of_instant_decays_is_a_window(law):
    """In the limit, distinct decays near 0 span the first lags, one for each. No selection from them would."""
    decays = parameters.from_rates(np.linspace(100, 600, 24_576))
    assert Auditor(law).least_risk(decays) == close_to(context_gap(law, 24_576), 1e-7)


@each_law(1, (random_laws.arfima, random_laws.arma, *random_laws.EXPLICIT))
def test_many_decays_that_lie_apart_are_all_of_use(law):
    decays = lru(40)
    risk, readout, readout_risk = Auditor(law).scores(decays)
    assert risk == close_to(readout_risk, 1e-5) and len(readout) == 40
    assert Auditor(law).least_risk(decays) == close_to(readout_risk, 1e-5)


def test_a_selection_of_decays_reads_out_as_well_as_all_of_them():
    law, rng = Algebraic(1.1), np.random.default_rng(0)
    decays = parameters.from_rates(10 ** rng.uniform(-1.7, 0.5, 600))
    _, readout, readout_risk = Auditor(law, horizon=1000).scores(decays)
    assert len(readout) < 60 and readout_risk == close_to(dense_risk(law, decays, 1000, 1e-6), 0.3)


def test_a_wide_lru_against_dense_least_squares():
    law, count = Algebraic(1.1), 384
    decays = parameters.from_rates(np.geomspace(0.002, 0.03, count), math.pi * (np.arange(count) + 0.5) / count)
    risk, readout, readout_risk = Auditor(law, horizon=2048).scores(decays)
    assert risk == close_to(dense_risk(law, decays, 2048), 1e-7) and len(readout) <= 256 and readout_risk < 0.1


def test_past_the_limit_of_work_only_a_cap_is_given():
    decays = parameters.from_rates(np.geomspace(0.1, 3, 3000))
    endless = Auditor(Algebraic(1.1)).least_risk(decays)
    assert endless <= Auditor(Algebraic(1.1), horizon=65_536).least_risk(decays).at_most <= 1.02 * endless


def test_one_channel_of_256_complex_modes_needs_little_memory():
    tracemalloc.start()
    found = audit(Fractional(0.3), s4d_lin(256, 0.002))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**28 and found.states == 511 and found.risk == close_to(found.readout_risk, 1e-7)


def test_mamba2_has_one_decay_a_head():
    A_log, dt_bias = np.log([1.0, 4, 16]), np.array([-5.0, -3, -1])
    heads = channels_of("mamba2", A_log=A_log, dt_bias=dt_bias)
    assert np.array([each.rates for each in heads]) == pytest.approx(np.c_[np.exp(A_log) * np.log1p(np.exp(dt_bias))])
    for step in ("dt", "dt_bias"):
        with pytest.raises(InputError, match="mamba2"):
            channels_of("mamba", A_log=A_log, **{step: np.exp(dt_bias)})
    assert len(channels_of("mamba", A_log=np.tile(A_log, (3, 1)), dt_bias=dt_bias)[2]) == 3
