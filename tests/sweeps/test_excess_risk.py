"""Sweeps on a law's own process, against dense algebra on its covariances and against `memlaw.excess_risk`."""

import numpy as np
import pytest
import torch
from scipy import linalg, optimize, special

import memlaw
from memlaw_client.contract.sweeps import ExcessRisk, Theory
from memlaw_service.sweeps.stack import Stack
from memlaw_service.sweeps.verdict import verdict_of
from memlaw_worker.training.data import Stream, window_blocks
from tests.support import close_to
from tests.sweeps.support import FRACTIONAL, rows_of, stack_of, trained
from tests.twins.plain_torch import Run

CONTEXT = 32


def covariances(count, d=0.3):
    """Hosking's formula for fractional noise."""
    lags = np.arange(count - 1)
    return special.gamma(1 - 2 * d) / special.gamma(1 - d) ** 2 * np.cumprod(np.append(1, (lags + d) / (lags + 1 - d)))


def regression(context):
    """A triangle U, a vector t and the gap, so that a kernel b has the excess risk gap + ‖U·b − t‖²."""
    gamma = covariances(context + 1)
    root = linalg.cholesky(linalg.toeplitz(gamma[:-1]))
    target = linalg.solve_triangular(root, gamma[1:], trans="T")
    return root, target, gamma[0] - target @ target - 1


def kernel_of(run):
    own = {name: np.array(values) for name, values in run.parameters.items()}
    return memlaw.Modes.of(own["B"] * own["C"], own["rates"]) if "B" in own else memlaw.Modes.of(**own)


@pytest.fixture(scope="module")
def rows():
    grid = {"widths": [2, 4], "contractions": [0.7, 0.99], "starts": ["random", "designed"], "seeds": [0, 1]}
    return rows_of(models=["ssm", "complex", "gated"], targets=FRACTIONAL, context=CONTEXT, steps=200, batch=64, **grid)


def test_no_run_is_below_the_gap_or_a_bound(rows):
    gap = regression(CONTEXT)[2]
    for row, _ in rows:
        assert (row.inputs, row.gap, row.best_error) == ("process", close_to(gap, 1e-10), 1)
        assert row.gap <= row.lower <= min(row.upper, *row.excess_risk.values)
        distances = (np.array(row.excess_risk.values) - gap) / (covariances(1)[0] * row.variance)
        assert distances.min() >= max(row.floor, row.optimum_lower or 0)
        if row.model != "gated":
            assert row.population.values == pytest.approx(distances, rel=1e-6)
    assert any(row.floor > 0 for row, _ in rows) and any(row.lower > 1.005 * gap for row, _ in rows)


def least_risk(row):
    """By SciPy's simplex from many starts, with dense least squares for the weights."""
    (root, target, gap), lags, random = regression(CONTEXT), np.arange(CONTEXT)[:, None], np.random.default_rng(0)

    def risk(free):
        if row.model == "complex":
            powers = np.exp(lags * (-np.exp(free[::2]) + 1j * np.exp(free[1::2])))
            columns = root @ np.hstack([powers.real, powers.imag])
            return gap + np.sum((columns @ np.linalg.lstsq(columns, target)[0] - target) ** 2)
        columns = root @ (row.contraction * special.expit(3 * free)) ** lags
        # Weights are split by sign, and a heavy row holds their sum at the gain.
        system = np.vstack([np.hstack([columns, -columns]), np.full(2 * row.width, 1e3)])
        return gap + optimize.nnls(system, np.append(target, 1e3 * row.gain))[1] ** 2

    starts = random.normal(-1 if row.model == "complex" else 0, 1, (4, row.width))
    options = {"xatol": 1e-2, "fatol": 1e-7, "maxfev": 400}
    return min(optimize.minimize(risk, each, method="Nelder-Mead", options=options).fun for each in starts)


def test_the_designed_start_is_within_a_tenth_of_the_best_of_its_class(rows):
    designed = [row for row, _ in rows if row.start == "designed"]
    assert len(designed) == 6
    for row in designed:
        best = least_risk(row)
        assert row.lower <= best and row.upper <= row.best_in_class == close_to(best, 0.02)
        assert max(row.excess_risk.values) <= 1.1 * best
        assert "falls short" not in row.verdict


@pytest.mark.parametrize(
    ("law", "lead", "predict"),
    [
        (FRACTIONAL, 1, "value"),
        (FRACTIONAL | {"ar": [0.6], "variance": 9.0, "differences": 1}, 5, "value"),
        ({"kind": "seasonal", "d": 0.2, "period": 4}, 6, "mean"),
        ({"kind": "poles", "poles": [{"frequency": 0.7, "d": 0.35}]}, 2, "value"),
        ({"kind": "algebraic", "alpha": 1.1, "variance": 0.5}, 3, "mean"),
    ],
    ids=["fractional", "differenced", "seasonal", "cyclic", "white"],
)
def test_the_excess_risk_is_that_of_the_trained_kernel(law, lead, predict):
    ahead, grid = {"lead": lead, "predict": predict}, {"widths": 4, "seeds": [0], "starts": ["random", "designed"]}
    for row, run in rows_of(models=["ssm", "complex"], targets=law, context=13, test=3000, steps=20, **ahead, **grid):
        assert run.excess_risk == close_to(memlaw.excess_risk(law, kernel_of(run), 13, **ahead), 1e-7)
        assert row.gap == close_to(memlaw.context_gap(law, 13, **ahead), 1e-12)
        assert row.best_error == memlaw.best_error(law, **ahead)
        assert run.excess_risk >= row.lower and run.sampling_error == 0
        assert run.unexplained == close_to(run.population, 4 * (2 / 3000) ** 0.5)


def test_windows_have_the_covariance_of_the_process():
    stack = stack_of(models="ssm", targets=FRACTIONAL | {"variance": 5.0, "differences": 1}, context=6)
    windows = np.vstack(list(window_blocks(stack, Stream.TRAIN, 20_000)))
    expected = linalg.toeplitz(covariances(6) / covariances(1))
    assert np.abs(windows.T @ windows / 20_000 - expected).max() < 4 * (2 / 20_000) ** 0.5


def test_a_cut_kernel_can_beat_the_bound_for_whole_kernels_but_not_its_own():
    law = {"kind": "coefficients", "values": [0.95**lag for lag in range(6)]}
    ((row, run),) = rows_of(
        models="ssm", targets=law, context=6, widths=1, contractions=0.99, starts="designed", steps=0
    )
    assert row.lower <= run.excess_risk < 1e-10 < 0.1 < memlaw.state_bounds(law, 1).lower


@pytest.mark.parametrize("name", ["gated", "attention"])
def test_a_nonlinear_model_has_the_risk_of_its_forecasts_of_the_next_value(name):
    """Plain PyTorch forecasts values that a dense Cholesky factor drew."""
    stack = stack_of(models=name, targets=FRACTIONAL, widths=3, seeds=[1], context=5, steps=8, diagnostic=20_000)
    ((stored,), plain), gamma, count = (trained(stack), Run(stack, 0, 0)), covariances(6), 60_000
    plain.load(stored.run.parameters)
    values = np.random.default_rng(3).standard_normal((count, 6)) @ linalg.cholesky(linalg.toeplitz(gamma))
    with torch.no_grad():
        outputs = gamma[0] ** 0.5 * plain.model(torch.tensor(values[:, :5] / gamma[0] ** 0.5).float()).numpy()
    lags = values[:, 4::-1]
    best = lags @ linalg.solve_toeplitz(gamma[:5], gamma[1:])
    losses = (values[:, 5] - outputs) ** 2 - (values[:, 5] - best) ** 2 + regression(5)[2]
    assert abs(stored.run.excess_risk - losses.mean()) < 4 * np.hypot(
        losses.std() / count**0.5, stored.run.sampling_error
    )
    assert stored.run.sampling_error == close_to(((outputs - best) ** 2).std() / 20_000**0.5, 0.2)
    assert (
        np.abs(np.linalg.lstsq(lags, outputs)[0] - stored.run.first_chaos).max()
        < 4 * stored.run.first_chaos_error
        < 0.02
    )
    assert stored.run.population is None


def test_a_law_of_infinite_variance_has_no_excess_risk():
    ((row, run),) = rows_of(models="ssm", targets={"kind": "algebraic", "alpha": 0.4}, steps=1)
    assert (row.excess_risk, row.gap, row.verdict) == (None, None, None) and run.population > 0


def test_a_stack_of_version_1_goes_on_with_white_noise():
    """The figures and the hash are those that version 1 gave."""
    fields = stack_of(models="ssm", targets=FRACTIONAL, widths=2, seeds=[0]).model_dump(exclude={"series"})
    fields["protocol"] = {name: each for name, each in fields["protocol"].items() if name not in ("lead", "predict")}
    fields["protocol"]["version"] = 1
    (stored,) = trained(Stack.model_validate(fields))
    assert (stored.run.unexplained, stored.run.population) == (
        close_to(0.0303844955, 1e-6),
        close_to(0.0324546751, 1e-6),
    )
    assert stored.run.hash.startswith("34cf11bfa3f94400") and stored.run.excess_risk is None


@pytest.mark.parametrize(
    ("mean", "noise", "theory", "words"),
    [
        (1.09, 0, {}, "Training agrees"),
        (1.11, 0, {}, "Training falls short"),
        (1.5, 0.25, {}, "Training agrees"),
        (1.09, 0, {"upper": None}, "Training falls short"),
        (2.1, 0, {"best_in_class": 2.0, "gain": 4.0}, "best of its class, but positive decays"),
        (2.3, 0, {"best_in_class": 2.0}, "while complex modes alone reach 2."),
        (-1.0, 0.5, {"inputs": "series"}, "better than the plan"),
        (-1.0, 1.0, {"inputs": "series"}, "as far as the test windows can tell"),
    ],
)
def test_the_verdict(mean, noise, theory, words):
    excess = ExcessRisk(mean=mean, standard_error=None, values=[mean], sampling_error=noise)
    assert words in verdict_of(excess, Theory(**{"gap": 0.5, "upper": 1.0, "best_error": 1.0} | theory), 4)
