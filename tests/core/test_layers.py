"""Audits of trained layers."""

import math

import numpy as np
import pytest

from memlaw import Algebraic, Fractional, InputError, Unresolved, audit, state_bounds
from memlaw.layers import parameters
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
