"""The tools that a kernel is exported to: how each stores and runs its modes, and the tensors that it loads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import linalg

from memlaw.errors import InputError
from memlaw.kernels.modes import FASTEST_RATE, Modes
from memlaw.layers.arithmetic import Arithmetic, Arrays, Bank
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.outcomes import EPSILON

Format = Literal["scipy", "sections", "s4d", "mamba", "lru"]
Config = dict[str, int | bool]

_NO_TURN_LOG = -80.0  # exp of this is a turn too small to matter, and still a normal float32

# In float32, silu(x) is exactly x from 32 on, and exactly x/2 below 2⁻²⁵. Powers of 2 scale without rounding.
_SILU_CONSTANT = 32.0
_SILU_SCALE = 2.0**-48
_CONVOLUTION_TAPS = 4


class Channel(NamedTuple):
    """The stored parameters of each mode, and its readout."""

    stored: Arrays
    readout: Complexes


@dataclass(frozen=True)
class Target:
    """`numbers` is roughly how many the tensors hold, for so many channels with so many modes each."""

    bank: Callable[[Modes, float, Arithmetic], Bank]
    tensors: Callable[[Sequence[Channel]], tuple[Arrays, Config]]
    numbers: Callable[[int, int, bool], int]
    recurrence: str
    is_real: bool = False
    has_step: bool = False


def _rates(kernel: Modes, arithmetic: Arithmetic) -> Floats:
    """A complex decay has two parts to round, and needs room for that inside the unit circle."""
    return np.where(kernel.paired, np.maximum(kernel.rates, 4 * arithmetic.unit), arithmetic.snapped(kernel.rates))


def _stacked(channels: Sequence[Channel]) -> tuple[Arrays, Complexes]:
    """Channels × modes. One with fewer modes repeats its last, which is then not read."""
    width = max(len(each.readout) for each in channels)

    def stack(rows: list[Complexes], is_repeated: bool) -> Complexes:
        return np.array([np.append(row, np.full(width - len(row), row[-1] * is_repeated)) for row in rows])

    stored = {name: stack([each.stored[name] for each in channels], True).real for name in channels[0].stored}
    return stored, stack([each.readout for each in channels], False)


# Filters that store their decays


def _direct(kernel: Modes, step: float, arithmetic: Arithmetic) -> Bank:
    decays = Modes(kernel.weights, _rates(kernel, arithmetic), kernel.frequencies).decays
    real, imag = arithmetic.stored(decays.real), arithmetic.stored(decays.imag)
    with np.errstate(divide="ignore"):
        rates = -np.log1p(np.maximum((np.abs(real) - 1) * (np.abs(real) + 1) + imag**2, -1)) / 2
        rates = np.minimum(np.where(rates > 1, -np.log(np.hypot(real, imag)), rates), FASTEST_RATE)
    if rates.min() < 0:
        cause = "A slow oscillating decay rounds to outside the unit circle."
        raise InputError("rounding_breaks_kernel", "precision", cause, "Use fewer modes, or a higher precision.")
    logs = 1j * np.arctan2(np.abs(imag), real) - rates
    stored = {"decays_real": real, "decays_imag": np.abs(imag)}
    # The decays are exact, but their logarithms are doubles.
    return Bank(stored, logs, np.ones(len(kernel)), 0.0, EPSILON * (imag != 0), EPSILON * logs.imag)


def _sections(channels: Sequence[Channel]) -> tuple[Arrays, Config]:
    stored, readout = _stacked(channels)
    tensors = stored | {"weights_real": readout.real, "weights_imag": readout.imag}
    return {name: each[0] if len(each) == 1 else each for name, each in tensors.items()}, {}


def _state_space(channels: Sequence[Channel]) -> tuple[Arrays, Config]:
    blocks, inflows, outflows = [], [], []
    for stored, readout in channels:
        inflow, outflow = [], []
        for real, imag, weight in zip(stored["decays_real"], stored["decays_imag"], readout, strict=True):
            blocks.append([[real, -imag], [imag, real]] if imag else [[real]])
            inflow += [1.0, 0.0][: len(blocks[-1])]
            outflow += [weight.real, -weight.imag][: len(blocks[-1])]
        inflows.append(np.c_[inflow])
        outflows.append([outflow])
    A, B, C = (linalg.block_diag(*each) for each in (blocks, inflows, outflows))
    return {"A": A, "B": B, "C": C, "D": np.zeros((len(channels), len(channels)))}, {}


# S4D


def _s4d(kernel: Modes, step: float, arithmetic: Arithmetic) -> Bank:
    """The layer's gain is 2·(exp(dt·A) − 1)/A, in which the exp is rounded before 1 is taken from it."""
    log_dt = arithmetic.stored(np.full(len(kernel), math.log(step)))
    dt = arithmetic.computed(np.exp(log_dt))
    log_A_real = arithmetic.stored(np.log(_rates(kernel, arithmetic) / dt))
    A = -arithmetic.computed(np.exp(log_A_real)) + 1j * arithmetic.stored(kernel.frequencies / dt)
    rates, turns = arithmetic.computed(-dt * A.real), arithmetic.computed(dt * A.imag)
    logs, unit = 1j * turns - rates, arithmetic.unit
    leaks = np.where(turns == 0, np.expm1(-arithmetic.snapped(rates)), np.expm1(logs))
    doubts = np.where(turns == 0, arithmetic.decay_doubts(rates), 2 * unit) / np.abs(leaks)
    stored = {"log_dt": log_dt, "log_A_real": log_A_real, "A_imag": A.imag}
    # The products of dt·A with the lags are rounded too, and dt is exact only at a step of 1.
    return Bank(stored, logs, 2 * leaks / A, doubts, 2 * unit * rates, (1 if step == 1 else 2) * unit * turns, False)


def _s4d_tensors(channels: Sequence[Channel]) -> tuple[Arrays, Config]:
    stored, readout = _stacked(channels)
    tensors = stored | {"log_dt": stored["log_dt"][:, 0], "C": np.stack([readout.real, readout.imag], axis=-1)}
    return tensors, {"d_model": len(readout), "N": 2 * readout.shape[1]}


# Mamba


def _mamba(kernel: Modes, step: float, arithmetic: Arithmetic) -> Bank:
    bias = arithmetic.stored(np.full(len(kernel), step + math.log(-math.expm1(-step))))
    dt = np.logaddexp(0, bias)
    A_log = arithmetic.stored(np.log(_rates(kernel, arithmetic) / dt))
    rates = dt * np.exp(A_log)
    logs = 0j - arithmetic.snapped(rates)
    return Bank({"A_log": A_log, "bias": bias}, logs, dt, 0.0, arithmetic.decay_doubts(rates), 0.0)


def _mamba_tensors(channels: Sequence[Channel]) -> tuple[Arrays, Config]:
    """A mixer whose selection is off. Each channel has `expand` inner ones, of which the last is a constant.

    B and C are read from the first constant, and every inner channel shares them. So channels with one kernel hold its
    modes as Mamba's states and its weights in C. Different kernels give each mode an inner channel of one state, and
    hold their weights in out_proj.
    """
    stored, readout = _stacked(channels)
    count = len(readout)
    if all(each is channels[0] for each in channels):
        A_log, C, outflows = stored["A_log"][:, None], readout[0].real, np.ones((count, 1))
    else:
        A_log, C, outflows = stored["A_log"][:, :, None], np.ones(1), readout.real
    expand, states, rank = A_log.shape[1] + 1, len(C), math.ceil(count / 16)
    inner = count * expand
    owners, is_constant = np.arange(inner) // expand, np.arange(inner) % expand == expand - 1

    in_proj, out_proj = np.zeros((2 * inner, count)), np.zeros((count, inner))
    used = np.flatnonzero(~is_constant)
    in_proj[used, owners[used]], out_proj[owners[used], used] = _SILU_SCALE, outflows.ravel() / _SILU_CONSTANT
    x_proj = np.zeros((rank + 2 * states, inner))
    x_proj[rank:, expand - 1] = np.append(np.ones(states), 2 * C / _SILU_SCALE) / _SILU_CONSTANT
    tensors = {
        "A_log": np.concatenate([A_log, A_log[:, -1:]], axis=1).reshape(inner, states),
        "D": np.zeros(inner),
        "in_proj.weight": in_proj,
        "in_proj.bias": np.repeat([0.0, _SILU_CONSTANT], inner),
        "conv1d.weight": np.tile(np.eye(_CONVOLUTION_TAPS)[-1], (inner, 1, 1)),
        "conv1d.bias": _SILU_CONSTANT * is_constant,
        "x_proj.weight": x_proj,
        "dt_proj.weight": np.zeros((inner, rank)),
        "dt_proj.bias": np.full(inner, stored["bias"][0, 0]),
        "out_proj.weight": out_proj,
        "out_proj.bias": np.zeros(count),
    }
    sizes = {"hidden_size": count, "state_size": states, "expand": expand, "time_step_rank": rank}
    return tensors, {**sizes, "conv_kernel": _CONVOLUTION_TAPS, "use_bias": True}


# The linear recurrent unit


def _lru(kernel: Modes, step: float, arithmetic: Arithmetic) -> Bank:
    wanted, is_turning = _rates(kernel, arithmetic), kernel.frequencies > math.exp(_NO_TURN_LOG)
    nu_log = arithmetic.stored(np.log(wanted))
    theta_log = arithmetic.stored(np.log(np.maximum(kernel.frequencies, math.exp(_NO_TURN_LOG))))
    gamma_log = arithmetic.stored(np.log(-np.expm1(-2 * wanted)) / 2)
    rates, turns = np.exp(nu_log), is_turning * arithmetic.computed(np.exp(theta_log))
    doubts = arithmetic.decay_doubts(rates) + arithmetic.unit * kernel.paired, 2 * arithmetic.unit * turns
    stored = {"nu_log": nu_log, "theta_log": theta_log, "gamma_log": gamma_log}
    return Bank(stored, 1j * turns - arithmetic.snapped(rates), np.exp(gamma_log), 0.0, *doubts)


def _lru_tensors(channels: Sequence[Channel]) -> tuple[Arrays, Config]:
    stored = {name: np.concatenate([each.stored[name] for each in channels]) for name in channels[0].stored}
    B = linalg.block_diag(*(np.ones((len(each.readout), 1)) for each in channels))
    C = linalg.block_diag(*([each.readout] for each in channels))
    tensors = stored | {"B_re": B, "B_im": 0 * B, "C_re": C.real, "C_im": C.imag, "D": np.zeros(len(channels))}
    return tensors, {"d_model": len(channels), "d_hidden": len(B)}


_UNDELAYED = "The input of a step enters that step's output with the first weight, so the output forecasts the next."

TARGETS = {
    "scipy": Target(
        _direct,
        _state_space,
        lambda channels, states, _: (channels * (states + 1)) ** 2,
        "scipy.signal.dlti(A, B, C, D, dt=1). Its output comes one step late, so it forecasts that step's value from "
        "the earlier ones.",
    ),
    "sections": Target(
        _direct,
        _sections,
        lambda channels, states, _: 4 * channels * states,
        f"The sum over the modes of Re scipy.signal.lfilter([weight], [1, -decay], x). {_UNDELAYED}",
    ),
    "s4d": Target(
        _s4d,
        _s4d_tensors,
        lambda channels, states, _: channels * (4 * states + 1),
        "The state dict of S4DKernel(**config) in state-spaces/s4. Convolve with K_l = 2·Re Σ C·(exp(dt·A) − 1)/A·"
        f"exp(dt·A·l), where A = -exp(log_A_real) + i·A_imag and dt = exp(log_dt). {_UNDELAYED}",
        has_step=True,
    ),
    "mamba": Target(
        _mamba,
        _mamba_tensors,
        lambda channels, states, is_shared: 3 * channels**2 * (2 if is_shared else states + 1),
        "The state dict of MambaMixer(MambaConfig(**config), 0) in transformers, with constant B, C, dt and gate. Run "
        f"it in float32 on (batch, time, channels), with values of up to a million. {_UNDELAYED}",
        is_real=True,
        has_step=True,
    ),
    "lru": Target(
        _lru,
        _lru_tensors,
        lambda channels, states, _: 4 * channels**2 * states,
        "h = exp(-exp(nu_log) + i·exp(theta_log))·h + exp(gamma_log)·(B_re + i·B_im)·x, and "
        f"y = Re (C_re + i·C_im)·h + D·x. {_UNDELAYED}",
    ),
}
