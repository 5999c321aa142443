"""A kernel as the parameters of another tool, with its risk once they are rounded."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import linalg

from memlaw.errors import InputError, require_between, require_whole
from memlaw.kernels.modes import SLOWEST_RATE, Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.law import check_horizon
from memlaw.layers import parameters
from memlaw.layers.readout import moderate_readout
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.outcomes import Unresolved, ceiling, scaled
from memlaw.printing import Result
from memlaw.state.optimal.bounds import state_bounds
from memlaw.state.optimal.general import GeneralDesigner

Format = Literal["scipy", "sections", "s4d", "mamba", "lru"]
Precision = Literal["float64", "float32", "bfloat16"]
Arrays = dict[str, Floats]
Rounding = Callable[[Floats], Floats]

_BITS = {"float64": 53, "float32": 24, "bfloat16": 8}

_ALLOWED_GROWTH = 2.0  # without a tolerance, rounding may multiply the risk by this much
_NO_TURN_LOG = -80.0  # exp of this is a turn too small to matter, and still a normal float32


class Export(Result, eq=False):
    """A kernel as another tool's parameters, as `export` gives them.

    Attributes
    ----------
    parameters : dict of ndarray
        By that tool's names, rounded to `precision` and held as doubles.
    precision : {'float64', 'float32', 'bfloat16'}
        The type that holds them exactly.
    recurrence : str
        How the tool is to run them.
    step : float
        The time step that they were made for.
    kernel : Modes
        What the rounded parameters compute.
    risk : float or Unresolved
        Its excess risk.
    exact_risk : float or Unresolved
        The excess risk before rounding.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.export(memlaw.Fractional(0.3), 4, "s4d")
    >>> print(found.precision, f"{found.risk:.1e}", f"{found.exact_risk:.1e}")
    float32 9.0e-05 9.0e-05
    """

    parameters: Arrays
    precision: Precision
    recurrence: str
    step: float
    kernel: Modes
    risk: float | Unresolved
    exact_risk: float | Unresolved


@dataclass(frozen=True)
class _Target:
    """`timescales` gives the stored parameters, and the modes that they make, weighted by their input gains."""

    timescales: Callable[[Modes, float, Rounding], tuple[Arrays, Modes]]
    readout: Callable[[Arrays, Modes, Complexes], Arrays]
    recurrence: str
    is_real: bool = False
    has_step: bool = False
    # Whether it forms each decay in float32 and multiplies by that, step by step.
    is_scan: bool = False


def export(
    law: LawLike,
    modes: int | Modes,
    format: Format,
    *,
    precision: Precision | None = None,
    step: float = 1.0,
    tolerance: float | None = None,
    horizon: int | None = None,
) -> Export:
    """Turns a kernel into parameters that SciPy, S4D, Mamba or LRU can load, with its risk after rounding.

    Parameters
    ----------
    law : Law
        The memory.
    modes : int or Modes
        A number of states to design a kernel for, or a kernel. A designed one gets new weights for its rounded
        decays.
    format : {'scipy', 'sections', 's4d', 'mamba', 'lru'}
        The tool. ``scipy`` is a state-space system, and ``sections`` a sum of first-order filters.
    precision : {'float64', 'float32', 'bfloat16'}, optional
        The type to round to. The default is float64 for the first two formats, and float32 for the layers.
    step : float
        The time step of S4D or Mamba.
    tolerance : float, optional
        The most excess risk to accept after rounding. The default is twice that before rounding.
    horizon : int, optional
        Count only the lags up to this one. It needs a law that reads innovations.

    Returns
    -------
    Export

    Raises
    ------
    InputError
        If the risk is above the tolerance, rounding makes a mode unstable, or the format cannot hold the kernel's
        negative or complex decays.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.export(memlaw.Fractional(0.3), 4, "s4d")
    >>> sorted(found.parameters)
    ['B', 'C', 'log_A_real', 'log_dt']
    """
    law = as_law(law)
    check_horizon(law, horizon)
    precision = precision or ("float64" if format in ("scipy", "sections") else "float32")
    target = _checked_target(format, precision, step)
    designer = GeneralDesigner(law, horizon)
    kernel = modes if isinstance(modes, Modes) else state_bounds(law, modes, horizon).kernel
    _check_kernel(kernel, target, format)
    exact_risk = scaled(designer.score(kernel).risk, law.variance)
    allowed = max(_ALLOWED_GROWTH * ceiling(exact_risk), 1e-26 * law.variance) if tolerance is None else tolerance
    if ceiling(exact_risk) > allowed:
        cause = f"Even without rounding, this kernel's risk is {ceiling(exact_risk):.3g}."
        raise InputError("tolerance_out_of_reach", "tolerance", cause, "Give more modes, or a larger tolerance.")

    rounding = partial(rounded, precision=precision)
    stored, decays = target.timescales(kernel, step, rounding)
    if target.is_scan and precision != "float64":
        decays = _with_rounded_decays(decays, partial(rounded, precision="float32"))[1].times(decays.weights)
    if horizon is None and decays.rates.min() <= SLOWEST_RATE:
        raise _broken(format, precision, f"The slowest decay, exp(−{kernel.rates.min():.2g}), rounds to 1.")
    weights = kernel.weights
    if not isinstance(modes, Modes) and precision != "float64":
        weights = moderate_readout(designer, decays, 2.0 ** -_BITS[precision] / 3).weights
    readout = weights / decays.weights + 0j
    readout = rounding(readout.real) + 1j * rounding(readout.imag)
    result = decays.times(readout)
    risk = scaled(designer.score(result).risk, law.variance)
    if not ceiling(risk) <= allowed:
        raise _broken(
            format, precision, f"Rounding takes the risk from {ceiling(exact_risk):.3g} to {ceiling(risk):.3g}."
        )
    return Export(target.readout(stored, result, readout), precision, target.recurrence, step, result, risk, exact_risk)


def rounded(values: Floats, precision: Precision) -> Floats:
    """To the nearest number of that type, ties to even. Both short types have the range of float32."""
    if precision == "float64":
        return np.array(values, dtype=float)
    mantissas, exponents = np.frexp(values)
    values = np.ldexp(np.round(np.ldexp(mantissas, _BITS[precision])), exponents - _BITS[precision])
    if np.abs(values).max(initial=0) > np.finfo(np.float32).max:
        raise InputError("rounding_breaks_kernel", "precision", f"A parameter overflows {precision}.", "Use float64.")
    return np.where(np.abs(values) < np.finfo(np.float32).tiny, 0.0, values)


def _checked_target(format: str, precision: str, step: float) -> _Target:
    for field, value, known in (("format", format, _TARGETS), ("precision", precision, _BITS)):
        if value not in known:
            raise InputError("out_of_range", field, f"{value!r} is unknown.", f"Give one of {', '.join(known)}.")
    require_between("step", step, 1e-6, 1e3)
    if step != 1 and not _TARGETS[format].has_step:
        raise InputError("conflicting_fields", "step", f"The format {format} is discrete already.", "Leave it out.")
    return _TARGETS[format]


def _check_kernel(kernel: Modes, target: _Target, format: str) -> None:
    if not len(kernel):
        raise InputError("not_applicable", "modes", "The kernel has no modes.", "Give a law with memory, and a mode.")
    require_whole("kernel", len(kernel), 1, parameters.MOST_LAYER_MODES)
    if target.is_real and kernel.frequencies.any():
        cause = f"This kernel has negative or complex decays, and {format} has only positive ones."
        raise InputError("not_applicable", "format", cause, "Use lru, or export a kernel from state/capped.")


def _broken(format: str, precision: str, cause: str) -> InputError:
    remedies = ["fewer modes"] + ["a higher precision"] * (precision != "float64")
    remedies += ["the format s4d, whose convolution never forms a decay"] * (format != "s4d")
    return InputError("rounding_breaks_kernel", "precision", cause, f"Use {', or '.join(remedies)}.")


def _with_rounded_decays(kernel: Modes, rounding: Rounding) -> tuple[Complexes, Modes]:
    decays = rounding(kernel.decays.real) + 1j * rounding(kernel.decays.imag)
    real, imag = np.abs(decays.real), decays.imag
    with np.errstate(divide="ignore"):
        rates = -np.log1p(np.maximum((real - 1) * (real + 1) + imag**2, -1)) / 2
        rates = np.where(rates > 1, -np.log(np.abs(decays)), rates)
    if rates.min() < 0:
        cause = "A slow oscillating decay rounds to outside the unit circle."
        raise InputError("rounding_breaks_kernel", "precision", cause, "Use fewer modes, or a higher precision.")
    return decays, Modes(np.ones(len(kernel)), np.clip(rates, SLOWEST_RATE, 1e3), np.abs(np.angle(decays)))


def _direct(kernel: Modes, step: float, rounding: Rounding) -> tuple[Arrays, Modes]:
    decays, modes = _with_rounded_decays(kernel, rounding)
    return {"decays_real": decays.real, "decays_imag": decays.imag}, modes


def _s4d(kernel: Modes, step: float, rounding: Rounding) -> tuple[Arrays, Modes]:
    log_dt = rounding(np.array([math.log(step)]))
    stored = {"log_A_real": rounding(np.log(kernel.rates) - log_dt), "log_dt": log_dt}
    return stored, parameters.from_s4d(stored["log_A_real"], log_dt)


def _mamba(kernel: Modes, step: float, rounding: Rounding) -> tuple[Arrays, Modes]:
    dt_bias = rounding(np.array([step + math.log(-math.expm1(-step))]))
    dt = np.logaddexp(0, dt_bias)
    stored = {"A_log": rounding(np.log(kernel.rates / dt)), "dt_bias": dt_bias}
    return stored, parameters.from_mamba(stored["A_log"], dt)


def _lru(kernel: Modes, step: float, rounding: Rounding) -> tuple[Arrays, Modes]:
    stored = {
        "nu_log": rounding(np.log(kernel.rates)),
        "theta_log": rounding(np.log(np.maximum(kernel.frequencies, math.exp(_NO_TURN_LOG)))),
        "gamma_log": rounding(np.log(-np.expm1(-2 * kernel.rates)) / 2),
    }
    return stored, parameters.from_lru(**stored)


def _state_space(stored: Arrays, kernel: Modes, readout: Complexes) -> Arrays:
    blocks, inflows, outflows = [], [], []
    for real, imag, weight, is_pair in zip(*stored.values(), readout, kernel.paired, strict=True):
        blocks.append([[real, -imag], [imag, real]] if is_pair else [[real]])
        inflows += [1.0, 0.0][: 1 + is_pair]
        outflows += [weight.real, -weight.imag][: 1 + is_pair]
    return {"A": linalg.block_diag(*blocks), "B": np.c_[inflows], "C": np.array([outflows]), "D": np.zeros((1, 1))}


def _lru_readout(stored: Arrays, kernel: Modes, readout: Complexes) -> Arrays:
    # A turn that rounded to just above π is the conjugate of the mode that stands for it.
    imag = readout.imag * np.where(np.exp(stored["theta_log"]) > math.pi, -1, 1)
    return {**stored, "B_re": np.ones(len(kernel)), "B_im": np.zeros(len(kernel)), "C_re": readout.real, "C_im": imag}


_FORECAST = "The output at a step forecasts the next value."

_TARGETS = {
    "scipy": _Target(
        _direct,
        _state_space,
        "scipy.signal.dlti(A, B, C, D, dt=1). The output at a step forecasts that step's value from the earlier ones.",
    ),
    "sections": _Target(
        _direct,
        lambda stored, kernel, readout: {**stored, "weights_real": readout.real, "weights_imag": readout.imag},
        f"The sum over the modes of Re scipy.signal.lfilter([weight], [1, -decay], x). {_FORECAST}",
    ),
    "s4d": _Target(
        _s4d,
        lambda stored, kernel, readout: {**stored, "B": np.ones(len(kernel)), "C": readout.real},
        "Zero-order hold, with A = -exp(log_A_real) and dt = exp(log_dt): convolve with "
        f"K_l = Σ C·B·expm1(dt·A)/A·exp(dt·A·l), and do not double it. {_FORECAST}",
        is_real=True,
        has_step=True,
    ),
    "mamba": _Target(
        _mamba,
        lambda stored, kernel, readout: {**stored, "B": np.ones(len(kernel)), "C": readout.real},
        "h = exp(dt·A)·h + dt·B·x and y = Σ C·h, with A = -exp(A_log) and dt = softplus(dt_bias). Mamba computes dt, B "
        f"and C from its input, so only the timescales carry over. The risk is with these constant ones. {_FORECAST}",
        is_real=True,
        has_step=True,
        is_scan=True,
    ),
    "lru": _Target(
        _lru,
        _lru_readout,
        "h = exp(-exp(nu_log) + i·exp(theta_log))·h + exp(gamma_log)·(B_re + i·B_im)·x, and "
        f"y = Re Σ (C_re + i·C_im)·h. {_FORECAST}",
        is_scan=True,
    ),
}
