"""The parameters of well-known layers as modes. Each mode's weight is what the layer multiplies its input by."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from memlaw.errors import InputError, require_between
from memlaw.kernels.modes import FASTEST_RATE, SLOWEST_RATE, Modes
from memlaw.numerics.arrays import Complexes, Floats

MOST_LAYER_MODES = 256  # in one kernel that is handed back
MOST_DECAYS = 2**20  # in all the channels of a layer

Discretization = Literal["zoh", "bilinear"]

_LEAST_TURN = 1e-16  # a turn this small a share of the rate is no turn
_LARGEST_FACTOR = 1e60  # about the largest that `_exp` gives, so that products stay finite


def from_rates(rates: ArrayLike, frequencies: ArrayLike = 0.0) -> Modes:
    rates, frequencies = _columns(rates=rates, frequencies=frequencies)
    return _modes("rates", -rates + 1j * frequencies)


def from_poles(real: ArrayLike, imag: ArrayLike = 0.0) -> Modes:
    """Eigenvalues of the discrete recurrence. A conjugate may be listed or left out."""
    real, imag = _columns(real=real, imag=imag)
    return _modes("real", np.log(np.maximum(np.hypot(real, imag), 1e-300)) + 1j * np.arctan2(imag, real))


def from_s4d(
    log_A_real: ArrayLike, log_dt: ArrayLike, A_imag: ArrayLike = 0.0, discretization: Discretization = "zoh"
) -> Modes:
    """A = −exp(log_A_real) + i·A_imag, with the step exp(log_dt)."""
    log_A_real, log_dt, A_imag = _columns(log_A_real=log_A_real, log_dt=log_dt, A_imag=A_imag)
    step = _exp("log_dt", log_dt)
    require_between("A_imag", float(np.abs(A_imag).max()), 0, _LARGEST_FACTOR)
    scaled = (-_exp("log_A_real", log_A_real) + 1j * A_imag) * step
    if discretization == "zoh":
        return _modes("log_A_real", scaled, step * np.expm1(scaled) / scaled)
    half = scaled / 2
    with np.errstate(divide="ignore"):
        rates = -np.log1p(np.maximum(4 * half.real / np.abs(1 - half) ** 2, -1)) / 2
    return _modes("log_A_real", 1j * np.angle((1 + half) / (1 - half)) - np.minimum(rates, 1e3), step / (1 - half))


def from_mamba(A_log: ArrayLike, dt: ArrayLike) -> Modes:
    """A = −exp(A_log), at a fixed step."""
    A_log, dt = _columns(A_log=A_log, dt=dt)
    require_between("dt", float(np.abs(dt).max()), 0, _LARGEST_FACTOR)
    return _modes("dt", -_exp("A_log", A_log) * dt + 0j, dt)


def from_lru(nu_log: ArrayLike, theta_log: ArrayLike, gamma_log: ArrayLike = 0.0) -> Modes:
    """λ = exp(−exp(nu_log) + i·exp(theta_log)), with the input scaled by exp(gamma_log)."""
    nu_log, theta_log, gamma_log = _columns(nu_log=nu_log, theta_log=theta_log, gamma_log=gamma_log)
    return _modes("nu_log", -_exp("nu_log", nu_log) + 1j * np.exp(np.minimum(theta_log, 40)), np.exp(gamma_log))


def _columns(**given: ArrayLike) -> list[Floats]:
    """The first says how many modes there are. A single number serves them all."""
    columns = {name: np.atleast_1d(np.asarray(values, dtype=float)) for name, values in given.items()}
    count = len(next(iter(columns.values())))
    for name, column in columns.items():
        if column.shape not in ((1,), (count,)) or not 0 < count <= MOST_DECAYS:
            cause = f"It has the shape {column.shape}, for {count} modes."
            remedy = f"Give one number for each of 1 to {MOST_DECAYS:,} modes."
            raise InputError("shape_mismatch", name, cause, remedy)
        if not np.isfinite(column).all():
            raise InputError("not_finite", name, "NaN and infinity are not allowed.", "Give finite numbers.")
    return [np.broadcast_to(column, count) for column in columns.values()]


def _exp(name: str, logarithms: Floats) -> Floats:
    if np.abs(logarithms).max() > 140:
        cause = f"{logarithms[np.abs(logarithms).argmax()]:g} is far from the logarithm of any usable rate."
        raise InputError("out_of_range", name, cause, "Give the logarithm, as the layer stores it.")
    return np.exp(logarithms)


def _modes(name: str, logarithms: Complexes, inflows: Complexes | float = 1.0) -> Modes:
    """From the logarithm of each decay. Turns are folded into [0, π]."""
    if len(bad := np.flatnonzero(~(-logarithms.real >= SLOWEST_RATE))):
        cause = f"Mode {bad[0]} has the rate {-logarithms.real[bad[0]]:g}, so it does not decay."
        raise InputError("unstable_candidate", name, cause, "Keep every decay inside the unit circle.")
    rates, turns = np.minimum(-logarithms.real, FASTEST_RATE), logarithms.imag
    turns = np.where(np.abs(turns) <= math.pi, turns, np.angle(np.exp(1j * turns)))
    frequencies = np.where(np.abs(turns) < _LEAST_TURN * rates, 0.0, np.abs(turns))
    return Modes.from_complex(np.where(turns < 0, np.conj(inflows), inflows) + 0j, rates, frequencies)
