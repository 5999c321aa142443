"""Long finite kernels, distilled into a few states."""

import numpy as np
import pytest
from scipy import linalg, signal

from memlaw import Coefficients, InputError, Modes, plan, state_bounds
from memlaw.outcomes import ceiling
from memlaw.state.optimal import all_pass
from memlaw.state.optimal.long_filter import FilterFit, FilterFitter
from memlaw.state.optimal.weighted_hankel import root_weights
from tests.support import close_to

TAPS = 700
LAGS = np.arange(1.0, TAPS + 1)
NOISE = np.random.default_rng(0).normal(size=TAPS)
FILTERS = {
    "power law": LAGS**-0.7,
    "chirp": np.sin(30 * (LAGS / TAPS) ** 2) * np.exp(-3 * LAGS / TAPS),
    "low pass": signal.firwin(TAPS, 0.015),
    "room": NOISE * np.exp(-LAGS / 60),
    "season": LAGS**-0.7 * (LAGS % 12 == 0),
    "resonances": sum(np.exp(-LAGS * 0.01 * k) * np.cos(k * k * LAGS / 50) * NOISE[k] for k in range(1, 13)),
}


def plain_risk(values, kernel):
    """Lag by lag in long doubles, until the slowest mode has faded."""
    count = len(values) + int(25 / kernel.rates.min())
    errors = np.pad(values, (0, count - len(values))).astype(np.longdouble)
    for weight, peak in zip(kernel.weights, kernel.peaks, strict=True):
        errors -= (weight * np.exp(1j * np.clongdouble(peak) * np.arange(count))).real
    return float(errors @ errors)


@pytest.mark.parametrize("name", FILTERS)
def test_a_distilled_filter_lies_between_the_whole_bound_and_balanced_truncation(name):
    values, scales = FILTERS[name], root_weights(LAGS - 1)
    sizes, vectors = np.linalg.eigh(linalg.hankel(values))
    weighted = np.sort(np.linalg.eigvalsh(linalg.hankel(values) * np.outer(scales, scales)) ** 2)
    for states in (3, 8, 20):
        found, kept = state_bounds(Coefficients(values), states), vectors[:, np.argsort(-np.abs(sizes))[:states]]
        decays, axes = np.linalg.eig(kept[1:].T @ kept[:-1])
        weights = values @ kept @ axes * np.linalg.solve(axes, kept[0])
        truncation = Modes(weights, -np.log(np.abs(decays)), np.angle(decays))
        assert found.upper == close_to(plain_risk(values, found.kernel), 1e-8)
        assert 0.2 * weighted[:-states].sum() < found.lower <= weighted[:-states].sum()
        assert found.upper <= plain_risk(values, truncation)


def test_the_all_pass_filter_gives_the_least_squares_fit():
    values, start = FILTERS["room"], Modes.of([1] * 5, [0.1, 0.2, 0.05, 1, 3], [0, 0.3, 2, np.pi, 1])
    fit = FilterFitter(values).weighted(start)
    powers = np.exp(1j * np.outer(np.arange(3 * TAPS), start.peaks))
    columns = np.hstack([powers.real, powers[:, start.paired].imag])
    assert fit.risk == close_to(np.linalg.lstsq(columns, np.pad(values, (0, 2 * TAPS)))[1][0], 1e-12)
    assert fit.risk == close_to(plain_risk(values, fit.modes), 1e-12)


def test_newtons_derivatives_are_those_of_the_risk():
    values, decays = FILTERS["room"], np.array([0.9, 0.5 - 0.7j, 0.5 + 0.7j, -0.4, -0.1 + 0.95j, -0.1 - 0.95j])
    fit, matrices, pulls = FilterFit(values, decays), np.empty((2, 6, 6)), np.empty(6)
    all_pass.derivatives(fit.errors, decays, fit.strengths, matrices, pulls)
    for step in 1e-4 * np.random.default_rng(0).normal(size=(4, 6)):
        first, second = step[1] + 1j * step[2], step[4] + 1j * step[5]
        shift = np.array([step[0], first, first.conjugate(), step[3], second, second.conjugate()])
        ahead, behind = (FilterFit(values, decays + side * shift * (1 - abs(decays) ** 2)).risk for side in (1, -1))
        assert (behind - ahead) / 4 == close_to(pulls @ step, 1e-4)
        assert (ahead + behind) / 2 - fit.risk == close_to(step @ matrices[0] @ step, 1e-4)


def test_the_longest_filter_gives_back_the_modes_that_made_it():
    modes = Modes.of([1, -0.5, 0.2], [0.3, 0.01, 1e-3], [0, 0.7, 2.9], [0, 1, -1])
    law = Coefficients(modes.coefficients(65_536))
    found = state_bounds(law, 5)
    assert found.kernel.peaks == pytest.approx(modes.peaks[::-1], abs=1e-10) and ceiling(found.upper) < 1e-18
    assert state_bounds(law, 4).lower > 0.1


@pytest.mark.parametrize("power", [1, 2])
def test_a_repeated_decay_is_met_by_modes_that_stay_apart(power):
    values = LAGS**power * 0.9**LAGS
    state = plan(Coefficients(values), tolerance := 1e-9 * values @ values).state
    assert state.modes == power + 1 and plain_risk(values, state.kernel) <= tolerance


def test_a_pure_delay_is_never_made_worse():
    with pytest.raises(InputError, match=r"at least 1\.1"):
        plan(Coefficients(1.0 * (LAGS == TAPS)), 1e-3)


@pytest.mark.parametrize(("count", "reads"), [(65_537, "innovations"), (16_385, "observations")])
def test_a_longer_filter_is_refused(count, reads):
    with pytest.raises(InputError, match=f"at most {count - 1:,}"):
        Coefficients(np.full(count, 1e-6), reads)
