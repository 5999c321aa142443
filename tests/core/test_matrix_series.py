"""Simulating, fitting and forecasting several series."""

import numpy as np
import pytest
from scipy import optimize, signal

import memlaw
from memlaw import InputError
from memlaw.multivariate import Heads, MatrixMemory, decays, excess_risk, fit, forecast, regression, simulate
from tests.random_memories import random_memory, shared_memory
from tests.support import close_to
from tests.twins import companion

RATES = [0.05, 1.5]
SHARED = shared_memory(0, 6, RATES, 2, [0.45, 0.45])


def regressors(values, kernels):
    centred = values - values.mean(axis=0)
    columns = [signal.fftconvolve(centred, kernel[:, None], axes=0)[: len(values) - 1] for kernel in kernels.T]
    return np.hstack(columns), centred[1:]


def codes(found):
    return [each.code for each in found.diagnostics]


@pytest.mark.parametrize("seed", [0, 3])
def test_a_path_is_stationary_from_its_first_row(seed):
    memory = random_memory(seed, size=2, norm=0.99)
    paths = np.array([simulate(memory, 3, seed=each).ravel() for each in range(600)])
    white = np.linalg.solve(np.linalg.cholesky(companion.covariance(memory, 3)), paths.T)
    assert np.abs(white @ white.T / len(paths) - np.eye(6)).max() < 0.17
    assert (simulate(memory, 3, seed=5).ravel() == paths[5]).all()


def test_a_very_slow_head_starts_in_its_stationary_state():
    rate = 1e-9
    memory = MatrixMemory.of(Heads.exponential([rate]), [[[-1e4 * rate]]])
    strong = MatrixMemory.of(Heads.exponential([0.01]), [[[-np.expm1(-0.01) * (1 - 1e-4)]]])
    assert np.isfinite(simulate(memory, 10, seed=0)).all()
    first = [simulate(strong, 1, seed=each)[0, 0] for each in range(300)]
    assert np.var(first) == close_to(companion.covariance(strong, 1)[0, 0], 0.25)


def test_fixed_heads_give_plain_least_squares():
    values = simulate(random_memory(0), 3000, seed=0) + np.array([5, -70, 0])
    heads = Heads.of_laws([memlaw.Fractional(0.3), memlaw.Coefficients([0, 1, -1]), memlaw.Algebraic(2)])
    design, targets = regressors(values, heads.first(3000))
    solution = np.linalg.lstsq(design, targets)[0]
    found = fit(values, heads)
    np.testing.assert_allclose(np.hstack(list(found.memory.matrices)), solution.T, atol=1e-8)
    residuals = targets - design @ solution
    np.testing.assert_allclose(found.memory.covariance, residuals.T @ residuals / (2999 - 1 - 9), rtol=1e-9)
    assert (found.parameters, found.factors) == (27, None)


def test_learned_shared_factors_reach_the_minimum_of_a_general_optimiser():
    memory = shared_memory(1, 3, RATES, 1, [0.5, 0.45])
    values = simulate(memory, 4000, seed=0)
    found, lags = fit(values, 2, 1), np.arange(4000)[:, None]
    weighting = np.linalg.inv(found.memory.noise_root)

    def residuals(point):
        design, targets = regressors(values, np.exp(-np.abs(point[:2]) * lags))
        matrices = np.hstack([core * np.outer(point[4:7], point[7:]) for core in point[2:4]])
        leverages = 2 / np.tanh(np.abs(point[:2]))
        price = 2 * found.parameters / 4000
        return np.append((targets - design @ matrices.T) @ weighting.T, np.sqrt(price * leverages))

    factors = found.factors
    point = np.concatenate([found.memory.heads.rates, *map(np.ravel, (factors.cores, factors.output, factors.basis))])
    best = optimize.least_squares(residuals, point * 1.1)
    assert np.sum(residuals(point) ** 2) - 2 * best.cost < 0.01


@pytest.mark.parametrize(("heads", "width", "count"), [(Heads.exponential(RATES), None, 72), (2, 2, 26)])
def test_the_fitted_risk_is_near_p_over_t(heads, width, count):
    fits = [fit(simulate(SHARED, 10_000, seed=seed), heads, width) for seed in range(40)]
    assert fits[0].parameters == count
    assert fits[0].estimation_risk == close_to(count / 10_000, 0.02)
    assert np.mean([excess_risk(SHARED, each.memory).risk for each in fits]) == close_to(count / 10_000, 0.15)
    assert not any(map(codes, fits))


def test_bic_finds_the_heads_and_a_negative_decay():
    matrices = [0.03 * np.eye(2), [[0, 0.15], [0.1, 0]]]
    memory = MatrixMemory.of(Heads.exponential([0.06, 0.4], [1, -1]), matrices)
    heads = fit(simulate(memory, 30_000, seed=0)).memory.heads
    assert heads.signs.tolist() == [1, -1]
    np.testing.assert_allclose(heads.rates, [0.06, 0.4], rtol=0.2)


def test_units_do_not_change_a_fit():
    values, units = simulate(SHARED, 5000, seed=1), np.array([1, 1e7, 1e-6, 3, 1, 1])
    plain, scaled = fit(values, 2, 2), fit(values * units + 100 * units, 2, 2)
    np.testing.assert_allclose(scaled.memory.matrices / units[:, None] * units, plain.memory.matrices, atol=1e-5)
    assert scaled.conditioning.whitened == close_to(plain.conditioning.whitened, 1e-3)


def test_whitening_removes_the_crowding_of_raw_heads():
    heads = Heads.exponential(np.geomspace(0.05, 0.5, 7))
    found = fit(simulate(SHARED, 20_000, seed=0), heads)
    kernels = heads.first(2000) / np.linalg.norm(heads.first(2000), axis=0)
    assert found.conditioning.temporal == close_to(np.linalg.cond(kernels) ** 2, 1e-6)
    assert found.conditioning.raw > 1e7 > 10 > found.conditioning.whitened
    assert found.conditioning.leverage == close_to(np.sum(np.linalg.qr(kernels)[0].sum(axis=0) ** 2), 1e-6)
    assert "heads_crowd" in codes(found)


@pytest.mark.parametrize("second", [0.05, 0.0501])
def test_colliding_heads_are_named_and_still_predict(second):
    found = fit(simulate(SHARED, 10_000, seed=0), Heads.exponential([0.05, 1.5, second]))
    assert codes(found) == ["heads_collide"]
    assert "1 and 3" in found.diagnostics[0].message
    assert excess_risk(SHARED, found.memory).risk < 1.5 * found.estimation_risk


@pytest.mark.parametrize("width", [2, 6])
def test_a_vanishing_core_is_named(width):
    found = fit(simulate(SHARED, 20_000, seed=0), Heads.exponential([*RATES, 0.004]), width)
    assert codes(found) == ["core_vanishes"]
    assert "head 3" in found.diagnostics[0].message
    assert "core_vanishes" in codes(fit(np.random.default_rng(0).normal(size=(3000, 6)), 2, width))


def test_spare_learned_heads_do_not_chase_the_sample_and_slow_fixed_ones_are_named():
    memory = MatrixMemory.of(Heads.of_laws([memlaw.Algebraic(1.1)]), [0.09 * np.eye(12)])
    values = simulate(memory, 6000, seed=0)
    found = fit(values, 3)
    assert excess_risk(memory, found.memory).risk < 2 * found.estimation_risk
    assert "heads_too_slow" in codes(fit(values, Heads.exponential([1, 5e-4])))


def test_random_walks_are_flagged_and_smooth_series_are_not():
    smooth = simulate(MatrixMemory.of_coefficients([1.8 * np.eye(2), -0.81 * np.eye(2)]), 2000, seed=0)
    assert not codes(fit(smooth, Heads.of_taps(np.eye(2))))
    for seed in range(10):
        walks = np.random.default_rng(seed).normal(size=(2000, 3)).cumsum(axis=0)
        assert {"unstable", "near_unit_root"} & set(codes(fit(walks, 1)))


@pytest.mark.parametrize("seed", [0, 3])
def test_a_forecast_is_the_conditional_mean_and_spread(seed):
    memory = random_memory(seed, size=2)
    values = simulate(memory, 6000, seed=0)
    found = forecast(memory, values + 3, 4, [3, 3])
    coefficients, path = memory.coefficients(6004), list(values)
    responses = [memory.noise_root]
    for _ in range(4):
        path.append(np.einsum("jik,jk->i", coefficients[: len(path)], path[::-1]))
        responses.append(np.einsum("jik,jkl->il", coefficients[: len(responses)], responses[::-1]))
    np.testing.assert_allclose(found.means, np.array(path[-4:]) + 3, rtol=1e-10)
    np.testing.assert_allclose(found.standard_errors**2, np.cumsum(np.sum(np.square(responses[:4]), axis=2), axis=0))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda x: x.T, "shape_mismatch", "a row for each time"),
        (lambda x: x[:, 0], "shape_mismatch", "2 dimensions"),
        (lambda x: x[:11], "too_short", "at least 12 rows"),
        (lambda x: np.where(np.arange(500)[:, None] == 7, np.nan, x), "invalid_series", "Value 8 of series 1"),
        (lambda x: x * [1, 0, 1] + 0.1, "constant_series", "Series 2"),
        (lambda x: np.column_stack([x, x[:, 0] - x[:, 2]]), "invalid_series", "Series 4 is a combination"),
    ],
)
def test_bad_series_name_their_cause(change, code, words):
    with pytest.raises(InputError, match=words) as refusal:
        fit(change(np.random.default_rng(0).normal(size=(500, 3))))
    assert refusal.value.code == code


@pytest.mark.parametrize("width", [None, 1, 2])
@pytest.mark.parametrize("units", [[1e12, 1, 1e-9], [1e-22, 1, 1]])
def test_a_fit_is_the_same_in_units_far_apart(units, width):
    values = simulate(shared_memory(1, 3, RATES, 2, [0.45, 0.45]), 1000, seed=0)
    plain, scaled = (fit(each, Heads.exponential(RATES), width) for each in (values, values * units))
    np.testing.assert_allclose(scaled.memory.matrices * units / np.c_[units], plain.memory.matrices, atol=1e-8)
    assert codes(scaled) == codes(plain)


def test_a_short_noise_is_no_random_walk():
    assert "near_unit_root" not in codes(fit(np.random.default_rng(0).normal(size=(30, 2)), Heads.exponential([3])))


def smooth(decay, size):
    noise = np.random.default_rng(2).normal(size=(7000, size))
    return signal.lfilter([1], [1, -2 * decay, decay**2], noise, axis=0)[5000:]


@pytest.mark.parametrize("heads", [Heads.of_taps(np.eye(2)), None])
def test_the_first_rows_of_a_smooth_series_do_not_decide_its_fit(heads):
    memory = MatrixMemory.of_coefficients([1.9 * np.eye(2), -0.9025 * np.eye(2)])
    found = fit(smooth(0.95, 2), heads)
    assert found.length == 2000
    np.testing.assert_allclose(found.memory.covariance, np.eye(2), atol=0.1)
    assert excess_risk(memory, found.memory).risk < 3 * found.estimation_risk


def test_a_first_row_is_left_out_even_if_a_fit_could_bend_to_it():
    values = smooth(0.99, 20)
    design, targets = regressors(values, np.eye(2))
    expected = np.linalg.lstsq(design[32:], targets[32:])[0].T
    found = fit(values, Heads.of_taps(np.eye(2)))
    np.testing.assert_allclose(np.hstack(list(found.memory.matrices)), expected, atol=1e-6)


def test_an_interval_is_gaussian_around_the_forecast():
    found = forecast(SHARED, simulate(SHARED, 100, seed=0), 3)
    lower, upper = found.interval()
    np.testing.assert_allclose([found.means - lower, upper - found.means], [1.959964 * found.standard_errors] * 2, 1e-6)
    assert (found.interval(0.5)[1] < upper).all()
    for level in (0, 1, np.nan):
        with pytest.raises(InputError, match="level"):
            found.interval(level)


@pytest.mark.parametrize("heads", [2, None])
def test_decays_that_have_not_converged_are_named(heads, monkeypatch):
    values = simulate(SHARED, 10_000, seed=0)
    assert fit(values, heads, 2).factors.converged
    monkeypatch.setattr(decays, "_MOST_STEPS", 1)
    found = fit(values, heads, 2)
    assert codes(found) == ["not_converged"] and not found.factors.converged
    assert excess_risk(SHARED, found.memory).risk < 3 * found.estimation_risk


def test_subspaces_that_have_not_converged_are_named(monkeypatch):
    monkeypatch.setitem(regression.shared_factors.__kwdefaults__, "sweeps", 1)
    assert codes(fit(simulate(SHARED, 10_000, seed=0), Heads.exponential(RATES), 2)) == ["not_converged"]
