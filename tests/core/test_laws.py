import math

import numpy as np
import pytest

from memlaw import Coefficients, Cyclic, Exponential, InputError, Mixture, Modes, Pole, Seasonal, Term, arfima
from tests import random_laws
from tests.random_laws import each_law
from tests.twins import dense

AWKWARD = [
    arfima(0.3, ma=[-1.6, 0.64]),
    arfima(-0.2, ma=[1.5, 0.75, 0.125]),
    arfima(0.4, ar=[0.999], ma=[-0.99]),
    arfima(0.2, ma=[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -0.6]),
    Cyclic([Pole(1.0, 0.3)], ma=[-1.8 * math.cos(1.0), 0.81]),
    Cyclic([Pole(math.pi, 0.45), Pole(math.pi - 1e-6, -0.2)]),
]


def assert_kernel_matches(law):
    expected = dense.coefficients(law, 3000).astype(float)
    reach = np.maximum.accumulate(np.abs(expected[::-1]))[::-1]
    assert (np.abs(law.first_coefficients(3000) - expected) <= 1e-10 * reach + 1e-18).all()


@each_law(6)
def test_the_kernel_is_the_one_defined(law):
    assert_kernel_matches(law)


@pytest.mark.parametrize("law", AWKWARD, ids=str)
def test_repeated_roots_and_roots_on_a_cut(law):
    assert_kernel_matches(law)


@pytest.mark.parametrize("seed", range(40))
def test_an_autoregression_is_accepted_exactly_if_it_is_stable(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=rng.integers(1, 30))
    radius = np.abs(np.roots([1, *-values])).max()
    factor = 1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-5, -1)
    values *= (factor / radius) ** np.arange(1, len(values) + 1)
    if factor < 1:
        assert Coefficients(values, "observations").window.order == len(values)
    else:
        with pytest.raises(InputError, match="explosive"):
            Coefficients(values, "observations")


@pytest.mark.parametrize("seed", range(20))
def test_modes_on_observations_are_accepted_exactly_if_they_are_stable(seed):
    kernel = random_laws.modes(np.random.default_rng(seed), 3).times(0.3)
    decays, weights = (np.append(each, each.conj()) for each in (kernel.decays, kernel.weights / 2))
    if np.abs(np.linalg.eigvals(np.diag(decays) + weights)).max() < 1:
        assert not Exponential(kernel, input="observations").reads_innovations
    else:
        with pytest.raises(InputError, match="explosive"):
            Exponential(kernel, input="observations")


@pytest.mark.parametrize(
    ("build", "code", "field"),
    [
        (lambda: arfima(0.2, ar=[1.0]), "explosive_autoregression", "ar"),
        (lambda: arfima(0.2, ar=[0.5, 0.6]), "explosive_autoregression", "ar"),
        (lambda: arfima(0.2, ma=[-1.5]), "not_invertible", "ma"),
        (lambda: arfima(0.2, ma=[math.nan]), "out_of_range", "ma[0]"),
        (lambda: Cyclic([Pole(4, 0.1)]), "out_of_range", "poles[0].frequency"),
        (lambda: Cyclic([Pole(1, 0.3), Pole(1, 0.3)]), "out_of_range", "poles"),
        (lambda: Cyclic([Pole(1e-14, 0.1)]), "out_of_range", "poles"),
        (lambda: Seasonal(0.2, 2.5), "out_of_range", "period"),
        (lambda: Mixture([Term(1, 2), Term(1, 0)]), "out_of_range", "terms[1].alpha"),
        (lambda: Mixture([Term(1, 2), Term(-0.1, 3)], "observations"), "explosive_autoregression", "terms"),
        (lambda: Modes.of([1, 2], [1]), "shape_mismatch", "rates"),
        (lambda: Coefficients([1, math.nan]), "out_of_range", "values"),
        (lambda: Coefficients([2.0]).process, "not_invertible", "law"),
    ],
)
def test_a_law_without_a_meaning_is_refused(build, code, field):
    with pytest.raises(InputError) as caught:
        build()
    assert (caught.value.code, caught.value.field) == (code, field)
