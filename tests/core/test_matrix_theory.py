"""Risk, stability, divergence, counts and floors of matrix memories."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import memlaw
from memlaw import InputError, Unresolved
from memlaw.multivariate import (
    Heads,
    MatrixMemory,
    Sizing,
    excess_risk,
    kl_divergence,
    model_classes,
    simulate,
    stability,
)
from memlaw.multivariate.decays import DecaySearch
from memlaw.outcomes import ceiling
from tests.random_memories import random_memory, shared_memory, with_norm
from tests.support import close_to
from tests.twins import companion


def scalar(law, input="observations", factor=1.0):
    return MatrixMemory.of(Heads.of_laws([law]), [[[factor]]], law.variance, input)


@pytest.mark.parametrize("input", ["observations", "innovations"])
@pytest.mark.parametrize("seed", range(8))
def test_risk_equals_the_lyapunov_route_and_lies_in_its_bounds(seed, input):
    memory, candidate = random_memory(seed, input=input, norm=0.97), random_memory(seed // 2 + 20, norm=3)
    found = excess_risk(memory, candidate)
    assert found.risk == close_to(companion.risk(memory, candidate), 1e-9)
    assert found.squared_error == close_to(
        np.sum((memory.coefficients(9000) - candidate.coefficients(9000)) ** 2), 1e-9
    )
    assert found.lower < found.risk < found.upper


def test_risk_agrees_with_a_long_simulation():
    memory, candidate = random_memory(2), random_memory(3)
    path = simulate(memory, 400_000, seed=1)
    difference = memory.coefficients(4000) - candidate.coefficients(4000)
    errors = sum(signal.oaconvolve(path[:, [k]], difference[:, :, k], "valid", axes=0) for k in range(3))
    assert excess_risk(memory, candidate).risk == close_to(np.sum(errors**2) / len(errors), 0.015)


@pytest.mark.parametrize(
    "law",
    [
        memlaw.Algebraic(1.3, 0.2, "observations", 2.0),
        memlaw.Algebraic(1.02, -0.9, "observations"),
        memlaw.Algebraic(6.5, 0.9, "observations"),
        memlaw.Algebraic(1.1, 3),
        memlaw.Mixture([memlaw.Term(0.3, 1.5, 2), memlaw.Term(-20, 2, 100)], "observations"),
        memlaw.Coefficients([0.5, -0.3, 0.2], "observations"),
        memlaw.Exponential(memlaw.Modes.of([5e-13, -0.2], [1e-12, 0.5], [0, math.pi]), input="observations"),
    ],
)
def test_one_dimension_gives_the_scalar_risk(law):
    candidate = memlaw.Exponential(memlaw.Modes.of([0.1, 0.01], [0.7, 0.03]))
    found = excess_risk(scalar(law, law.input), scalar(candidate))
    assert found.risk == close_to(memlaw.excess_risk(law, candidate), 1e-9)


def test_a_fractional_head_is_the_fractional_kernel():
    law = memlaw.Fractional(0.1)
    heads = Heads.of_laws([law])
    np.testing.assert_allclose(heads.first(2000)[:, 0], law.first_coefficients(2000), rtol=1e-11)
    assert stability(scalar(law, factor=0.9)).transfer_norm == close_to(0.9, 1e-12)
    assert "unit root" in stability(scalar(law)).instability


def test_risk_is_zero_for_the_memory_itself_and_flagged_within_rounding():
    memory = random_memory(0)
    assert excess_risk(memory, memory).risk == 0
    assert isinstance(excess_risk(memory, replace(memory, matrices=memory.matrices * (1 + 3e-16))).risk, Unresolved)
    nearby = excess_risk(memory, replace(memory, matrices=memory.matrices * (1 + 2**-30)))
    assert nearby.risk == close_to(excess_risk(memory).risk * 2.0**-60, 1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_stability_agrees_with_the_eigenvalues(seed):
    memory = random_memory(seed, size=1 + seed % 5, norm=0.9 + seed / 25)
    assert (stability(memory).instability is None) == (companion.radius(memory) < 1)


@pytest.mark.parametrize("size", [2, 48])
@pytest.mark.parametrize("radius", [1 - 1e-7, 1 + 1e-7])
def test_equal_roots_beside_the_circle_are_placed_on_the_right_side(size, radius):
    values = [2 * radius * math.cos(1.1) * np.eye(size), -(radius**2) * np.eye(size)]
    found = stability(MatrixMemory.of_coefficients(values)).instability
    assert found is None if radius < 1 else f"has {2 * size} of its roots" in found


def test_the_spectrum_and_the_norm_reach_the_extremes_of_a_fine_grid():
    memory = random_memory(5)
    transfer = np.fft.rfft(np.vstack([np.zeros((1, 3, 3)), memory.coefficients(20)]), 2**17, axis=0)
    roots = np.linalg.svd(np.linalg.inv(np.eye(3) - transfer) @ memory.noise_root, compute_uv=False)
    found = stability(memory)
    assert found.spectrum_range == pytest.approx((roots.min() ** 2, roots.max() ** 2), rel=1e-6)
    assert found.transfer_norm == close_to(np.linalg.norm(transfer, 2, axis=(1, 2)).max(), 1e-7)
    assert found.lemma_range[0] < found.spectrum_range[0] < found.spectrum_range[1] < found.lemma_range[1]


def test_units_do_not_change_stability_or_divergence():
    def in_units(memory, units=np.array([1e-8, 1, 1e9])):  # noqa: B008
        matrices, covariance = memory.matrices * units[:, None] / units, memory.covariance * np.outer(units, units)
        return MatrixMemory.of(memory.heads, matrices, covariance)

    memory, reference = random_memory(4), random_memory(7)
    expected = kl_divergence(memory, reference, [50]).values[0]
    assert kl_divergence(in_units(memory), in_units(reference), [50]).values[0] == close_to(expected, 1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_kl_equals_the_dense_divergence(seed):
    memory, reference, lengths = random_memory(seed, norm=0.95), random_memory(seed // 2 + 10), [1, 2, 7, 100]
    found = kl_divergence(memory, reference, [*lengths, 10**12])
    for length, value in zip(lengths, found.values, strict=False):
        dense = companion.kl(companion.covariance(memory, length), companion.covariance(reference, length))
        assert value == close_to(dense, 1e-9)
    assert found.values[-1] == close_to(1e12 * found.rate, 1e-9)


def test_kl_of_shared_subspaces_needs_only_their_states():
    wide = shared_memory(0, 40, np.geomspace(1e-3, 2, 30), 2, np.full(30, 0.03))
    narrow = shared_memory(1, 6, [0.02, 1.0], 2, [0.5, 0.4])
    assert kl_divergence(wide, None, [1000]).values[0] > 0
    dense = companion.kl(companion.covariance(narrow, 60), np.eye(360))
    assert kl_divergence(narrow, None, [60]).values[0] == close_to(dense, 1e-9)


@pytest.mark.parametrize("length", [10, 10**4, 10**9])
def test_one_dimension_gives_the_scalar_kl(length):
    law = memlaw.Algebraic(1.2, 0.17, "observations")
    assert kl_divergence(scalar(law), None, [length]).values[0] == close_to(memlaw.kl_divergence(law, length).kl, 1e-8)


@pytest.mark.parametrize("step", [1e-2, 1e-4, 1e-6, 1e-8, 1e-11])
def test_a_small_kl_is_right_or_flagged(step):
    memory = random_memory(2, norm=0.99)

    def value(size):
        return kl_divergence(memory, replace(memory, matrices=memory.matrices * (1 - size)), [30]).values[0]

    # The divergence is quadratic in a small step.
    expected = (2 * value(5e-4) / 25e-8 - value(1e-3) / 1e-6) * step**2
    found = value(step)
    assert (
        found.at_most > 0.9 * expected
        if isinstance(found, Unresolved)
        else found == close_to(expected, 1e-2 + 50 * step)
    )


@pytest.mark.parametrize(("size", "heads", "width"), [(5, 2, 2), (4, 3, 1), (3, 2, 3)])
def test_parameter_counts_are_ranks_of_jacobians(size, heads, width):
    random = np.random.default_rng(0)

    def rank(shapes, matrices):
        def tensor(point):
            decays, *parts = np.split(point, np.cumsum([heads, *map(math.prod, shapes)])[:-1])
            factors = (each.reshape(shape) for each, shape in zip(parts, shapes, strict=True))
            return np.tensordot(decays ** np.arange(12)[:, None], matrices(*factors), 1).ravel()

        point = np.append(np.linspace(-0.7, 0.8, heads), random.normal(size=sum(map(math.prod, shapes))))
        return np.linalg.matrix_rank([tensor(point + 1e-20j * each).imag * 1e20 for each in np.eye(len(point))], 1e-8)

    assert [each.parameters for each in model_classes(size, heads, width, 100, head_parameters=1)] == [
        rank([(heads, size, size)], lambda b: b),
        rank([(heads, size, width), (heads, width, size)], np.matmul),
        rank([(size, width), (heads, width, width), (width, size)], lambda u, c, v: u @ c @ v),
    ]


def test_scales_follow_86_and_87():
    shared = model_classes(20, 4, 3, 1000, head_parameters=1, variance=2, envelope=5)[2]
    assert (shared.parameters, shared.risk, shared.lower_scale) == (142, 0.284, 0.276)
    assert shared.lower_threshold_scale == close_to(4 * (3 + math.log(12 * math.e)) + 51, 1e-14)
    assert shared.upper_threshold_scale == 25 * 142


@pytest.mark.parametrize(("d", "r", "s"), [(20, 4, 3), (7, 1, 6), (5, 3, 5)])
def test_scales_follow_thm_37_props_41_and_43_and_cor_42(d, r, s):
    free, low_rank, shared = model_classes(d, r, s, 1000, head_parameters=3, variance=2, envelope=5, context=200)
    p_exp = 2 * s * (d - s) + r * s**2 + r
    assert (shared.subspace_lower_scale, shared.subspace_threshold_scale) == (2 * s * (d - s) / 1000, s * (d - s))
    assert (shared.exponential_parameters, shared.exponential_upper_scale) == (p_exp, 2 * p_exp / 800)
    assert shared.lower_scale == 2 * (2 * s * (d - s) + r * s**2) / 1000
    assert shared.exponential_threshold_scale == low_rank.exponential_threshold_scale == r * s**2 + s * (d - s)
    assert (low_rank.subspace_lower_scale, free.subspace_lower_scale) == (shared.subspace_lower_scale, 0)
    learned = model_classes(d, r, s, 1000, head_parameters=1)
    assert [each.exponential_parameters for each in (free, low_rank, shared)] == [each.parameters for each in learned]


def test_a_context_must_leave_a_row_to_fit():
    with pytest.raises(InputError) as refusal:
        model_classes(20, 4, 3, 1000, context=1000)
    assert (refusal.value.code, refusal.value.field) == ("out_of_range", "context")


@pytest.mark.parametrize("shape", ["free", "exponential"])
@pytest.mark.parametrize("seed", [0, 1, 2, 6])
def test_floors_never_exceed_a_fitted_risk(seed, shape):
    memory = random_memory(seed, size=4, input="innovations" if seed > 5 else "observations")
    sizing = Sizing(memory, shape)
    for heads, width in [(1, 1), (2, 4), (3, 2), (5, 3)]:
        found = sizing.at(heads, width)
        assert found.floor <= ceiling(found.risk) < excess_risk(memory).risk
        assert found.output_floor <= found.prediction_floor
        assert len(found.model.heads) <= heads
        assert np.linalg.matrix_rank(np.hstack(list(found.model.matrices))) <= width
        assert ceiling(found.risk) == pytest.approx(companion.sampled_risk(memory, found.model), rel=1e-7, abs=1e-15)


def test_floors_are_the_tails_of_the_unfoldings_and_free_heads_reach_theirs():
    values = np.random.default_rng(0).normal(size=(30, 4, 4))
    sizing = Sizing(MatrixMemory.of_coefficients(values, 2.0, "innovations"))
    tails = [np.linalg.svd(np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1))[1] ** 2 for axis in range(3)]
    assert sizing.floors(5, 2)[:3] == pytest.approx(
        [2 * tails[0][5:].sum(), 2 * tails[1][2:].sum(), 2 * tails[2][2:].sum()]
    )
    assert sizing.at(5, 4).risk == close_to(2 * tails[0][5:].sum(), 1e-10)


@pytest.mark.parametrize("shape", ["free", "exponential"])
def test_a_tolerance_finds_the_size_of_a_shared_memory(shape):
    sizing = Sizing(shared_memory(0, 8, [0.01, 0.2, 2.0], 3, [0.3, 0.3, 0.3]), shape)
    found = sizing.meeting(1e-9)[-1]
    assert (found.heads, found.width) == sizing.least(1e-9) == (3, 3)
    if shape == "exponential":
        np.testing.assert_allclose(found.model.heads.rates, [0.01, 0.2, 2.0], rtol=1e-4)


def test_a_larger_size_never_has_a_higher_risk():
    sizing = Sizing(random_memory(11, size=4))
    risks = [sizing.at(heads, 2).risk for heads in (1, 2, 3, 5)]
    assert risks == sorted(risks, reverse=True)


def quarterly_economy():
    """A fitted autoregression of three series, whose spectrum spans four decades."""
    values = [
        [[0.271, -0.772, 0.433], [-0.01, 1.643, -0.042], [-0.023, -0.494, 0.964]],
        [[0.155, 1.64, -0.317], [0.027, -0.789, 0.047], [0.033, 0.776, -0.236]],
        [[0.239, -0.935, 0.203], [-0.035, 0.063, -0.054], [0.065, -0.584, 0.349]],
        [[-0.097, -0.659, -0.334], [0.064, -0.163, 0.003], [-0.029, 0.55, -0.239]],
        [[0.167, 1.183, 0.132], [0.018, 0.284, 0.071], [-0.012, -0.437, 0.169]],
        [[0.165, -0.901, -0.149], [0.007, 0.001, -0.051], [0.097, -0.007, -0.183]],
        [[0.042, 0.602, -0.1], [-0.037, -0.137, 0.116], [0.064, 0.111, -0.297]],
        [[-0.079, -0.148, 0.083], [0.029, 0.033, -0.077], [-0.028, 0.09, 0.337]],
    ]
    return MatrixMemory.of_coefficients(
        values, [[0.416, -0.015, 0.055], [-0.015, 0.022, -0.015], [0.055, -0.015, 0.064]]
    )


def long_memory():
    heads = Heads.of_laws([memlaw.Fractional(0.2), memlaw.Fractional(0.45), memlaw.Algebraic(2)])
    return with_norm(MatrixMemory.of(heads, np.random.default_rng(0).normal(size=(3, 3, 3))), 0.97)


def lags_and_decays():
    heads = Heads.of_laws([memlaw.Coefficients([0, 0, 1]), memlaw.Exponential([0.1], [0.1])])
    return with_norm(MatrixMemory.of(heads, np.random.default_rng(1).normal(size=(2, 3, 3))), 0.9)


@pytest.mark.parametrize(
    "build",
    [
        quarterly_economy,
        long_memory,
        lags_and_decays,
        lambda: random_memory(2, norm=0.95),
        lambda: random_memory(3, norm=0.95),
        lambda: random_memory(6, input="innovations"),
        lambda: MatrixMemory.of_coefficients(
            [[[0, 0.5, 0], [0, 0, 0], [0, 0, 0]], [[0, 0, 0], [0.5, 0, 0], [0, 0, 0]]]
        ),
    ],
)
def test_free_heads_never_lose_to_exponential_ones(build):
    memory = build()
    for size in [(1, 1), (1, 3), (3, 2)]:
        free, exponential = (Sizing(memory, shape).at(*size) for shape in ("free", "exponential"))
        assert free.floor <= ceiling(free.risk) <= ceiling(exponential.risk) * (1 + 1e-6) + 1e-25
        assert len(free.model.heads) <= size[0]
        # A reply has no form for heads with both lags and decays.
        if not (memory.heads.lags and len(memory.heads.rates)):
            assert not (free.model.heads.lags and len(free.model.heads.rates))


def test_free_heads_are_the_least_squares_solution_for_their_matrices():
    memory = quarterly_economy()
    found = Sizing(memory).at(2, 3)
    assert found.converged and found.risk <= 0.051
    assert found.risk == close_to(companion.sampled_risk(memory, found.model), 1e-7)

    # The best 150 lags of each head, by a dense solve on an even grid.
    z = np.exp(-2j * np.pi * (np.arange(4096) + 0.5) / 8192)
    powers = np.vander(z, 150, increasing=True)
    transfer = np.tensordot(powers[:, :8], memory.coefficients(8), 1)
    root = np.linalg.solve(np.eye(3) - z[:, None, None] * transfer, np.linalg.cholesky(memory.covariance)[None])
    columns = np.einsum("fj,qia,fab->fibqj", powers, found.model.matrices, root, optimize=True).reshape(-1, 300)
    target = (transfer @ root).ravel()
    weights = np.linalg.solve((columns.conj().T @ columns).real, (columns.conj().T @ target).real)
    assert found.risk == close_to(np.sum(np.abs(target - columns @ weights) ** 2) / len(z), 1e-3)


def test_a_narrow_model_gains_from_more_heads_than_the_memory_has():
    memory = with_norm(MatrixMemory.of_coefficients(np.random.default_rng(0).normal(size=(2, 4, 4))), 0.95)
    assert Sizing(memory).at(13, 2).risk < 0.999 * Sizing(memory).at(2, 2).risk


def test_learned_heads_match_the_scalar_optimum():
    law = memlaw.Algebraic(1.5)
    assert Sizing(scalar(law, "innovations"), "exponential").at(5, 1).risk == close_to(
        memlaw.state_bounds(law, 5).upper, 1e-3
    )


@pytest.mark.parametrize(
    ("build", "code", "words"),
    [
        (lambda: MatrixMemory.of_coefficients([[[1, 2, 3], [4, 5, 6]]]), "shape_mismatch", "2 × 3"),
        (lambda: MatrixMemory.of_coefficients([[[1, 2], [4]]]), "shape_mismatch", "differ in length"),
        (lambda: MatrixMemory.of_coefficients([[[math.nan]]]), "out_of_range", "nan"),
        (lambda: MatrixMemory.of_coefficients([np.eye(2)], [[1, 1], [1, 1]]), "invalid_value", "positive definite"),
        (lambda: MatrixMemory.of_coefficients([np.eye(2)], [[1, 0.5], [0, 1]]), "invalid_value", "symmetric"),
        (lambda: MatrixMemory.of(Heads.exponential([1, 2]), [np.eye(2)]), "shape_mismatch", "2 heads and 1 matrices"),
        (lambda: Heads.exponential([1, -0.1]), "unstable_candidate", "never decays"),
        (lambda: Heads.of_laws([memlaw.Algebraic(1)]), "not_applicable", "finite sum"),
        (lambda: excess_risk(random_memory(0), random_memory(0, size=2)), "shape_mismatch", "2 series"),
        (lambda: excess_risk(with_norm(random_memory(1), 50)), "explosive_autoregression", "explosive"),
        (
            lambda: simulate(MatrixMemory.of_coefficients([np.eye(2)]), 5, seed=0),
            "explosive_autoregression",
            "unit root",
        ),
        (
            lambda: kl_divergence(random_memory(0), with_norm(random_memory(1), 50)),
            "explosive_autoregression",
            "reference",
        ),
        (lambda: Sizing(random_memory(0)).at(2, 4), "out_of_range", "3 series"),
    ],
)
def test_bad_input_names_its_cause(build, code, words):
    with pytest.raises(InputError, match=words) as refusal:
        build()
    assert refusal.value.code == code


def test_the_least_eigenvalue_survives_units_far_apart():
    units, correlation = np.array([1e-9, 1e12, 1]), np.array([[1, 0.5, 0.2], [0.5, 1, 0.1], [0.2, 0.1, 1]])
    memory = MatrixMemory.of_coefficients([np.eye(3) / 2], correlation * np.outer(units, units))
    # The smallest series, given the others, has the least variance.
    least, found = 1e-18 / np.linalg.inv(correlation)[0, 0] / 1.5**2, stability(memory)
    assert found.spectrum_range[0] == close_to(least, 1e-9)
    assert found.lemma_range[0] == close_to(least, 1e-9)


def test_a_full_size_is_exact_in_units_far_apart():
    units, values = np.array([1e-9, 1e12, 1]), np.random.default_rng(0).normal(size=(2, 3, 3)) / 5
    memory = MatrixMemory.of_coefficients(values * units[:, None] / units, np.diag(units**2))
    assert ceiling(Sizing(memory).at(2, 3).risk) < 1e-18 * excess_risk(memory).risk


@pytest.mark.parametrize("matrix", [[[0.5, 1e5], [0, 0.5]], [[0, 1e6], [0, 0]], np.eye(40) / 2 + np.eye(40, k=1)])
def test_a_stable_memory_that_amplifies_is_not_called_unstable(matrix):
    with pytest.raises(InputError, match="amplifies"):
        stability(MatrixMemory.of_coefficients([matrix]))


def test_each_length_has_its_conditional_divergence_and_its_scale():
    found = kl_divergence(random_memory(0), random_memory(1), [3, 50])
    assert found.conditional_values == [3 * found.rate, 50 * found.rate]
    assert found.scales == [3 * found.squared_error, 50 * found.squared_error]
    same = kl_divergence(random_memory(0), random_memory(0), [3])
    assert same.values == same.conditional_values == same.scales == [0]


@pytest.mark.parametrize(
    "law",
    [
        memlaw.Fractional(-0.2),
        memlaw.Fractional(0.2, ar=[0.5]),
        memlaw.Cyclic(ma=[0.5]),
        memlaw.Seasonal(0.2, 12),
        memlaw.Exponential([0.1], [0.5], [1.0]),
    ],
)
def test_a_law_without_real_decays_of_a_finite_sum_is_no_head(law):
    with pytest.raises(InputError, match="finite sum"):
        Heads.of_laws([law])


@pytest.mark.parametrize(
    ("shape", "limit"), [("free", "free_heads._MOST_SWEEPS"), ("exponential", "decays._MOST_STEPS")]
)
def test_a_size_says_whether_it_converged_and_its_risk_is_exact_either_way(shape, limit, monkeypatch):
    memory = random_memory(3, size=6)
    assert Sizing(memory, shape).at(3, 2).converged
    monkeypatch.setattr(f"memlaw.multivariate.{limit}", 1)
    found = Sizing(memory, shape).at(3, 2)
    assert not found.converged
    assert found.risk == close_to(companion.sampled_risk(memory, found.model), 1e-7)


def test_a_search_that_stalls_has_not_converged(monkeypatch):
    derivatives = DecaySearch._derivatives
    # With the gradient reversed, no step lowers the loss.
    monkeypatch.setattr(DecaySearch, "_derivatives", lambda _, at: (-derivatives(at)[0], derivatives(at)[1]))
    assert not Sizing(random_memory(0), "exponential").at(2, 3).converged


def test_a_tolerance_out_of_reach_says_that_the_last_fit_had_not_converged(monkeypatch):
    monkeypatch.setattr("memlaw.multivariate.decays._MOST_STEPS", 1)
    with pytest.raises(InputError, match="had not converged"):
        Sizing(scalar(memlaw.Algebraic(1.5), "innovations"), "exponential").meeting(1e-16)


def test_a_filter_whose_turns_were_not_all_followed_is_not_called_stable(monkeypatch):
    values = [2 * 0.9999 * math.cos(1.1), -(0.9999**2)]
    assert memlaw.Coefficients(values, "observations").extremes.converged
    monkeypatch.setattr("memlaw.laws.extremes._MOST_POINTS", 10)
    with pytest.raises(InputError, match="too fast") as refusal:
        memlaw.Coefficients(values, "observations")
    assert refusal.value.code == "unresolved"
