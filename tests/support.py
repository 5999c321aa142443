"""Helpers that several test files share."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import linalg, special

from memlaw import Algebraic, Fractional
from memlaw.tables.series import only_choice
from memlaw_cli.series_files import read_columns


def close_to(expected, relative):
    """pytest.approx without its absolute tolerance, which would pass any tiny value."""
    return pytest.approx(float(expected), rel=relative, abs=0)


def reference_rows(name):
    return json.loads((Path(__file__).parent / "reference" / name).read_text())


def log_uniform(low, high):
    return st.floats(np.log(low), np.log(high)).map(lambda exponent: float(np.clip(np.exp(exponent), low, high)))


def whole_log_uniform(low, high):
    return st.integers(low, 40) | log_uniform(1, high).map(round)


def autoregression(alpha, share):
    """The algebraic autoregression whose c is this share of the stable limit on its side of 0."""
    eta = np.log(2) if alpha == 1 else (1 - 2 ** (1 - alpha)) * special.zeta(alpha)
    return Algebraic(alpha, float(share / (special.zeta(alpha) if share > 0 else eta)), "observations")


signs = st.sampled_from([-1, 1])
memory_parameters = st.builds(
    lambda sign, size: sign * size, signs, log_uniform(1e-9, 0.4) | log_uniform(1e-6, 0.4).map(lambda gap: 0.5 - gap)
)
alphas = st.floats(1, 2.5) | st.floats(1, 10) | st.integers(1, 10).map(float)
fractional_laws = st.builds(Fractional, memory_parameters)
innovation_laws = st.builds(lambda alpha, sign, c: Algebraic(alpha, sign * c), alphas, signs, log_uniform(1e-3, 3))
observation_laws = st.builds(
    lambda alpha, sign, share: autoregression(max(alpha, 1.001) if sign > 0 else alpha, sign * share),
    alphas,
    signs,
    st.floats(0.01, 0.999),
)
laws = fractional_laws | innovation_laws | observation_laws


def fractional_covariance(d, length):
    lags = np.arange(1, length)
    variance = special.gamma(1 - 2 * d) / special.gamma(1 - d) ** 2
    return linalg.toeplitz(variance * np.cumprod(np.append(1, (lags - 1 + d) / (lags - d))))


def fractional_noise(d, length, seed):
    """An exact path, by a dense Cholesky factor."""
    return np.linalg.cholesky(fractional_covariance(d, length)) @ np.random.default_rng(seed).standard_normal(length)


def read_series(path, column=None, decimal=None):
    """As the command reads it, with its words for a refusal."""
    return read_columns(path, [column] if column else [], decimal, only_choice)[0]
