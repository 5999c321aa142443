"""The search behind exact likelihoods says whether it arrived."""

import numpy as np
import pytest

import memlaw
from memlaw.numerics import minimise as search


def test_it_converges_only_where_the_minimum_is_in_reach():
    def from_zero(centre):
        bounds = np.array([-100.0]), np.array([100.0])
        return search.minimise(lambda x: 50 * (x[0] - centre) ** 2, np.zeros(1), *bounds, np.eye(1))

    assert from_zero(5).converged and from_zero(5).point[0] == pytest.approx(5, abs=1e-3)
    assert not from_zero(50).converged


def test_a_fit_that_stops_short_says_so(monkeypatch):
    series = memlaw.simulate(memlaw.arfima(0.3, ar=[0.6], ma=[0.4]), 100, seed=3).values[0]

    def codes():
        return {each.code for each in memlaw.estimate_memory(series, orders=(1, 1)).diagnostics}

    assert "not_converged" not in codes()
    monkeypatch.setattr(search, "_MOST_ITERATIONS", 1)
    assert "not_converged" in codes()
