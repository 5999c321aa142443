"""The fast paths against plain PyTorch."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from memlaw_worker.training.attention_mix import portable_mix
from memlaw_worker.training.gated_scan import PortableScan
from memlaw_worker.training.stacks import MODELS
from memlaw_worker.training.trainer import Trainer
from tests.support import close_to, fractional_noise
from tests.sweeps.support import FRACTIONAL, model_of, stack_of, stacks_of, trained, trainer_of
from tests.twins.plain_torch import Run

TOLERANCES = {"float64": 1e-11, "float32": 5e-5}
PATHS = [("ssm", {}), ("complex", {}), ("gated", {}), ("gated", {"scan": PortableScan})]
PATHS += [("attention", {}), ("attention", {"mix": portable_mix})]

budgets = st.sampled_from([{}, None, {"input": 0.3, "readout": 5.0, "gate": 0.2, "value": 0.7, "scale": 1.5}])


def raw_of(trainer, flat, cell, seed, like):
    """One run's part of a flat tensor, without its padding."""
    return {name: each[seed, cell][: len(like.get_parameter(name))] for name, each in trainer.named(flat).items()}


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize(("name", "replaced"), PATHS, ids=lambda each: each if isinstance(each, str) else "".join(each))
@settings(max_examples=8)
@given(
    shape=st.sampled_from([(2, 1), (7, 300), (37, 19), (64, 16), (150, 5)]),
    widths=st.lists(st.integers(1, 40), min_size=1, max_size=2),
    contraction=st.sampled_from([0.05, 0.6, 0.999]),
    budgets=budgets,
    seed=st.integers(0, 1000),
)
def test_loss_and_gradients_equal_plain_pytorch(name, replaced, precision, shape, widths, contraction, budgets, seed):
    """Away from the start, so that the caps bind and no bias is zero."""
    widths = [2 * each for each in widths] if name == "complex" else widths
    grid = {"widths": widths, "targets": ["algebraic", "slower"], "seeds": [seed, seed + 1]}
    stack = stack_of(
        **({"seeds": [seed]} if name == "attention" else grid),
        models=name,
        contractions=contraction,
        context=shape[0],
        batch=shape[1],
        budgets=budgets,
        precision=precision,
    )
    model = model_of(stack)
    vars(model).update(replaced)
    trainer = Trainer(model)
    noise = torch.randn(trainer.raw.shape, generator=torch.Generator().manual_seed(seed))
    trainer.raw.data += 0.3 * noise if name in ("attention", "complex") else noise * (trainer.raw != 0)
    loss, gradient = trainer.next_loss()

    stack.protocol.precision = "float64"
    for cell, place in stack.places():
        plain = Run(stack, cell, place)
        plain.load(raw_of(trainer, trainer.raw.detach(), cell, place, plain.model))
        assert float(loss[place, cell]) == close_to(plain.next_loss(), TOLERANCES[precision])
        largest = max(each.grad.abs().max() for each in plain.model.parameters())
        for field, values in raw_of(trainer, gradient, cell, place, plain.model).items():
            assert (values - plain.model.get_parameter(field).grad).abs().max() <= TOLERANCES[precision] * largest


@pytest.mark.parametrize("name", ["ssm", "gated", "attention", "complex"])
def test_a_step_on_another_device_touches_no_cpu_tensor(name):
    """The meta device stands in for a GPU: it computes shapes only, and refuses to mix with the CPU."""
    stack = stack_of(models=name, seeds=[0], context=200 if name == "ssm" else 3, targets=FRACTIONAL)
    trainer = Trainer(MODELS[name](stack, torch.device("meta")))
    trainer.step()
    assert trainer.error(trainer.raw, trainer.training).device.type == "meta"


@pytest.mark.parametrize("contraction", [0.3, 1 - 1e-9])
def test_the_ssm_reduces_a_long_window_without_loss(contraction):
    """Its decays run from the fastest to the cap."""
    stack = stack_of(models="ssm", seeds=[0], context=1000, contractions=contraction, precision="float64")
    trainer, plain = trainer_of(stack), Run(stack, 0, 0)
    trainer.named(trainer.raw.data)["theta"][0, 0] = torch.linspace(-30, 25, 16)
    plain.load(raw_of(trainer, trainer.raw.detach(), 0, 0, plain.model))
    loss, gradient = trainer.next_loss()
    assert trainer.training.windows.shape[1] < 64 and float(loss) == close_to(plain.next_loss(), 1e-11)
    for name, values in raw_of(trainer, gradient, 0, 0, plain.model).items():
        np.testing.assert_allclose(values, plain.model.get_parameter(name).grad, rtol=0, atol=1e-10)


def test_attention_splits_a_batch_that_is_too_large_for_one_pass():
    stack = stack_of(models="attention", seeds=[0], context=40, batch=250, precision="float64")
    trainer, plain = trainer_of(stack), Run(stack, 0, 0)
    loss, gradient = trainer.next_loss()
    assert float(loss) == close_to(plain.next_loss(), 1e-12)
    for name, values in raw_of(trainer, gradient, 0, 0, plain.model).items():
        np.testing.assert_allclose(values, plain.model.get_parameter(name).grad, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *((name, {}) for name in ("ssm", "gated", "attention")),
        ("complex", {"targets": FRACTIONAL, "lead": 3, "starts": "s4d"}),
        ("gated", {"series": fractional_noise(0.3, 300, 0).tolist(), "orders": [0, 0], "periods": []}),
    ],
    ids=lambda each: each if isinstance(each, str) else next(iter(each), "white"),
)
def test_training_and_selection_equal_plain_pytorch(name, data):
    """The rate is high, so that the best checkpoint is not simply the last."""
    rate, best_steps = {"attention": 0.03, "complex": 0.15}.get(name, 0.4), []
    for stack in stacks_of(models=name, steps=21, rate=rate, batch=4, validate_every=2, precision="float64", **data):
        for place, stored in zip(stack.places(), trained(stack), strict=True):
            best_step, unexplained = Run(stack, *place).train()
            assert (stored.run.best_step, len(stored.run.validation)) == (best_step, 12)
            assert stored.run.unexplained == close_to(unexplained, 1e-8)
            best_steps.append(best_step)
    assert any(0 < step < 21 for step in best_steps)


@pytest.mark.parametrize("name", ["ssm", "gated", "complex"])
@pytest.mark.parametrize("precision", TOLERANCES)
def test_a_run_is_the_same_alone_and_stacked(name, precision):
    stack = stack_of(
        models=name,
        targets=["algebraic", "matched"],
        widths=[4, 50],
        contractions=[0.5, 0.95],
        seeds=[4, 0, 9],
        context=140 if (name, precision) == ("ssm", "float32") else 70,
        precision=precision,
    )
    together = trainer_of(stack)
    start = together.raw.detach().clone()
    for _ in range(50):
        together.step()
    for cell, seed in [(0, 0), (3, 1), (5, 2)]:
        single = stack.model_copy(update={"cells": [stack.cells[cell]], "seeds": [stack.seeds[seed]]})
        single = type(stack).model_validate_json(single.model_dump_json())
        assert single.hash_of(single.cells[0], single.seeds[0]) == stack.hash_of(stack.cells[cell], stack.seeds[seed])
        alone, like = trainer_of(single), Run(single, 0, 0).model

        def distance(flat, alone=alone, like=like, place=(cell, seed)):
            own = raw_of(alone, alone.raw.detach(), 0, 0, like)
            return max((own[field] - each).abs().max() for field, each in raw_of(together, flat, *place, like).items())

        assert distance(start) == 0
        assert torch.equal(alone.training.windows, together.training.windows)
        for _ in range(50):
            alone.step()
        assert distance(start) > 0.1
        assert distance(together.raw.detach()) <= 1e-10


@pytest.mark.parametrize(
    ("name", "caps"), [("ssm", {"B": 0.5, "C": 1.5}), ("gated", {"a": 0.2, "V": 0.4, "C": 1.5})], ids=["ssm", "gated"]
)
def test_budgets_hold_at_every_step(name, caps):
    limits = {"input": 0.5, "readout": 1.5, "gate": 0.2, "value": 0.4}
    trainer = trainer_of(stack_of(models=name, widths=[2, 300], contractions=0.7, budgets=limits, rate=0.3))
    for _ in range(60):
        effective = trainer.effective(trainer.raw.detach())
        for field, cap in caps.items():
            assert effective[field].norm(dim=-1).max() <= cap * (1 + 1e-14)
        assert name == "gated" or (-effective["rates"]).exp().max() <= 0.7
        trainer.step()
    for field, cap in caps.items():
        assert trainer.named(trainer.raw)[field].norm(dim=-1).max() > 2 * cap


def test_a_run_that_diverges_spoils_no_other():
    for name in ("ssm", "gated", "complex"):
        stack = stack_of(models=name, widths=[4, 8], seeds=[0, 1], starts="lru" if name == "complex" else "random")
        healthy, sick = trainer_of(stack), trainer_of(stack)
        sick.raw.data[1, 0] = torch.nan
        expected, found = healthy.train(), sick.train()
        assert found.diverged.tolist() == [[False, False], [True, False]]
        assert torch.equal(found.test[~found.diverged], expected.test[~found.diverged])


@pytest.mark.parametrize("name", ["ssm", "gated", "attention"])
@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_a_huge_rate_is_reported_as_divergence(name, rate):
    (stored,) = trained(stack_of(models=name, seeds=[0], steps=10, rate=rate, budgets=None))
    assert (stored.run.status, stored.run.error.code, stored.run.unexplained) == ("diverged", "diverged", None)


def starts_of(start, count):
    """The decays and the weights of four complex modes, in a row for each of so many seeds."""
    model = model_of(stack_of(models="complex", starts=start, widths=8, seeds=[0]))
    drawn = [model.initial(0, np.random.default_rng(seed)) for seed in range(count)]
    found = model.effective({name: torch.tensor(np.array([each[name] for each in drawn])) for name in drawn[0]})
    return found["exponents"].numpy(), found["weights"].numpy()


def test_the_s4d_start_is_s4d_lin():
    exponents, weights = starts_of("s4d", 1000)
    poles, steps = -0.5 + 1j * np.pi * np.arange(4), -2 * exponents[:, :1].real
    np.testing.assert_allclose(exponents, steps * poles, rtol=1e-14)
    assert stats.kstest(np.log10(steps[:, 0]), stats.uniform(-3, 2).cdf).pvalue > 0.01
    readouts = weights * poles / (2 * (np.exp(exponents) - 1))
    assert stats.kstest(np.append(readouts.real, readouts.imag), stats.norm(0, 0.5**0.5).cdf).pvalue > 0.01


def test_the_lru_start_fills_the_unit_disc():
    exponents, weights = starts_of("lru", 1000)
    squares = np.exp(2 * exponents.real)
    for each in (squares, exponents.imag / (2 * np.pi)):
        assert stats.kstest(each.ravel(), "uniform").pvalue > 0.01
    real, imaginary = np.random.default_rng(0).normal(size=(2, 2, 4000))
    B, C = (real + 1j * imaginary) / np.sqrt([[2], [4]])
    assert stats.ks_2samp((weights / np.sqrt(1 - squares)).real.ravel(), (B * C).real).pvalue > 0.01
