"""The KL divergence between two laws with memory, and the theorems built on it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from memlaw import (
    Cyclic,
    FisherHartwig,
    Fractional,
    InputError,
    Pole,
    Seasonal,
    Unresolved,
    arfima,
    context_gap,
    cusp_slope,
    estimation_risk,
    fisher_information,
    kl_divergence,
    local_divergence,
    moved_pole_risk,
)
from memlaw.information import between
from tests import random_laws
from tests.random_laws import EXPLICIT, SPECTRAL, draw, each_law
from tests.support import close_to
from tests.twins import dense
from tests.twins.precise import autocovariance, mp

KINDS = [*SPECTRAL, *EXPLICIT]
PAIRS = [
    pytest.param(draw(own, 10 + index), draw(other, 20 + index), id=f"{own.__name__}-{other.__name__}")
    for index, own in enumerate(KINDS)
    for other in KINDS
]


@pytest.mark.parametrize(("law", "reference"), PAIRS)
def test_kl_between_any_two_laws_matches_dense_matrices(law, reference):
    law = replace(law, variance=1.3)
    for length in (1, 2, 30, 200):
        found = kl_divergence(law, length, reference)
        assert found.kl == close_to(dense.kl(law, reference, length), 1e-8)
        assert found.conditional_kl == length * found.rate
    if found.rate < math.inf:
        assert found.remainder == close_to(200 * found.rate - found.kl, 1e-9)


@pytest.mark.parametrize(("law", "reference"), [pair for pair in PAIRS if all(map(dense.as_cyclic, pair.values))])
def test_the_rate_is_half_the_risk_of_the_wrong_predictor(law, reference):
    rate = kl_divergence(law, 1, reference).rate
    own, other = (dict(dense.as_cyclic(each).poles) for each in (law, reference))
    if any(own.get(frequency, 0) - other.get(frequency, 0) >= 0.5 for frequency in own):
        assert rate == math.inf
    else:
        assert rate == close_to(dense.risk_of_law(law, reference) / 2, 1e-9)


@each_law(2, EXPLICIT)
def test_the_rate_is_what_each_further_value_adds(law):
    reference = draw(random_laws.exponential, 7)
    first, second = (kl_divergence(law, length, reference) for length in (4000, 4001))
    assert second.kl - first.kl == close_to(first.rate, 1e-7)


@each_law(3, [random_laws.arfima, random_laws.poles])
def test_the_trace_formula_agrees_with_the_lattice(law, monkeypatch):
    reference, length = arfima(0.1, ar=[0.3]), between.LONGEST_BY_LATTICE + 1
    by_trace = kl_divergence(law, length, reference).kl
    monkeypatch.setattr(between, "LONGEST_BY_LATTICE", length)
    assert by_trace == close_to(kl_divergence(law, length, reference).kl, 1e-9)


@pytest.mark.parametrize("step", [1e-3, 1e-8, 1e-13])
@pytest.mark.parametrize("d", [-0.45, 0.2, 0.49])
def test_close_laws_keep_their_digits(d, step):
    law, reference, length = Fractional(d), Fractional(d + step), 12
    own, other = (
        mp.matrix([[autocovariance(each, abs(i - k)) for i in range(length)] for k in range(length)])
        for each in (law, reference)
    )
    ratio = other**-1 * own
    expected = (sum(ratio[i, i] for i in range(length)) - length - mp.log(mp.det(ratio))) / 2
    assert kl_divergence(law, length, reference).kl == close_to(expected, 1e-8)


def test_laws_too_close_to_tell_apart_are_flagged():
    kl = kl_divergence(Fractional(0.2), 3000, Fractional(0.2 + 1e-14)).kl
    assert isinstance(kl, Unresolved) and 3000 * math.pi**2 / 12 * 1e-28 < kl.at_most < 1e-20


def test_the_remainder_between_two_laws_can_be_negative():
    assert kl_divergence(Fractional(0.1), 100, Fractional(0.4)).remainder < 0


def test_a_block_past_the_limit_is_refused():
    with pytest.raises(InputError, match="length"):
        kl_divergence(Fractional(0.1), 2**20 + 1, Fractional(0.2))


@each_law(3, [random_laws.arfima, random_laws.poles])
def test_fisher_information_is_the_curvature_of_the_kl_rate(law):
    matrix = fisher_information(law).matrix
    step = 1e-6 * np.random.default_rng(0).normal(size=len(matrix))

    def moved(sign):
        values = np.array([*(pole.d for pole in law.poles), *law.ar, *law.ma]) + sign * step
        strengths, ar, ma = np.split(values, np.cumsum([len(law.poles), len(law.ar)]))
        return Cyclic([Pole(pole.frequency, d) for pole, d in zip(law.poles, strengths, strict=True)], ar, ma)

    assert (dense.risk_of_law(law, moved(1)) + dense.risk_of_law(law, moved(-1))) / 2 == close_to(
        step @ matrix @ step, 1e-7
    )


def test_fisher_information_in_closed_form():
    fisher = fisher_information(arfima(0.2, ar=[0.6]))
    cross = -math.log(0.4) / 0.6
    expected = np.array([[math.pi**2 / 6, cross], [cross, 1 / 0.64]])
    assert fisher.parameters == ["d", "ar[0]"]
    assert fisher.matrix == pytest.approx(expected, rel=1e-12)
    assert fisher.standard_errors == pytest.approx(np.sqrt(np.diag(np.linalg.inv(expected))), rel=1e-11)
    assert fisher_information(arfima(0.2, ar=[0.6], ma=[-0.6])).standard_errors is None


def test_estimation_costs_one_over_the_length_for_each_parameter():
    law = arfima(0.2, ar=[0.6], variance=3)
    found = estimation_risk(law, 1000, 50)
    cut = 3 * dense.risk_of_coefficients(law, dense.coefficients(law, 50))
    assert (found.estimation, found.total) == (0.006, 0.006 + context_gap(law, 50))
    assert found.total_if_cut == close_to(0.006 + cut, 1e-10)


def test_the_kl_at_a_shrinking_d_reaches_its_local_limit():
    d, kl, limit = local_divergence(2.0, 100)
    assert (d, limit) == (0.2, close_to(math.pi**2 / 3, 1e-15))
    assert kl == close_to(dense.kl(Fractional(0.2), Fractional(0), 100), 1e-10)
    assert local_divergence(2.0, 10**14)[1] == close_to(limit, 1e-6)


@each_law(2, [random_laws.arfima, random_laws.poles, random_laws.merging, random_laws.seasonal])
def test_the_fisher_hartwig_expansion_leaves_a_constant(law):
    expansion = FisherHartwig(law)
    near, far = expansion.at(10**13), expansion.at(10**15)
    assert near.log_determinant - near.expansion == pytest.approx(far.log_determinant - far.expansion, abs=1e-3)
    assert far.doubling == close_to(far.doubling_limit, 1e-4)
    exact = np.log(dense.durbin(dense.autocovariances(law, 300))[2])
    assert expansion.at(150).doubling == close_to(exact[150:300].sum(), 1e-9)


def test_merging_poles_cross_over_from_one_slope_to_the_other():
    expansion = FisherHartwig(Cyclic([Pole(1e-8, 0.2)]))
    apart, merged = expansion.doubling_limits
    assert (apart, merged) == (close_to(0.08 * math.log(2), 1e-14), close_to(0.16 * math.log(2), 1e-14))
    assert expansion.at(1000).doubling == close_to(merged, 0.1)
    assert expansion.at(10**12).doubling == close_to(apart, 1e-4)
    assert expansion.is_uniform


def test_a_cluster_that_is_not_stationary_has_no_expansion():
    expansion = FisherHartwig(Cyclic([Pole(1e-4, 0.3)]))
    assert expansion.at(100).expansion is None and expansion.at(10**6).expansion is not None
    assert not expansion.is_uniform and expansion.doubling_limits[1] is None
    assert not FisherHartwig(Seasonal(0.1, 12)).is_uniform


@pytest.mark.parametrize("d", [-0.45, -0.1, 1e-5, 0.3, 0.49])
def test_a_moved_pole_costs_its_shift_times_the_slope(d):
    assert cusp_slope(d) == close_to(2 * d * mp.tan(mp.pi * d), 1e-14)
    for shift in (-1e-3, 0.4):
        expected = dense.risk_of_law(Cyclic([Pole(2.0, d)]), Cyclic([Pole(2.0 + shift, d)]))
        assert moved_pole_risk(2.0, d, shift) == close_to(expected, 1e-9)
    for shift in (1e-11, -1e-30):
        assert moved_pole_risk(2.0, d, shift) == close_to(cusp_slope(d) * abs(shift), 1e-6)
