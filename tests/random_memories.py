"""Seeded matrix memories."""

from dataclasses import replace

import numpy as np

from memlaw.multivariate import Heads, MatrixMemory
from memlaw.multivariate.risk import transfer_norm


def with_norm(memory, norm):
    return replace(memory, matrices=memory.matrices * norm / transfer_norm(memory))


def random_memory(seed, size=3, norm=0.8, input="observations"):
    """Lags or decays of both signs, by turns, with correlated noise."""
    random = np.random.default_rng(seed)
    root = random.normal(size=(size, size)) + 2 * np.eye(size)
    if seed % 2:
        values = random.normal(size=(random.integers(1, 14), size, size))
        return with_norm(MatrixMemory.of_coefficients(values, root @ root.T, input), norm)
    rates = np.exp(random.uniform(-6, 1, 4))
    matrices = random.normal(size=(4, size, size)) * -np.expm1(-rates)[:, None, None]
    return with_norm(MatrixMemory.of(Heads.exponential(rates, [1, 1, -1, 1]), matrices, root @ root.T, input), norm)


def shared_memory(seed, size, rates, width, gains):
    """Each head adds its gain, times a rotation of the subspace, to the transfer function at frequency 0."""
    random = np.random.default_rng(seed)
    output, basis = np.linalg.qr(random.normal(size=(2, size, width)))[0]
    rotations = np.linalg.qr(random.normal(size=(len(rates), width, width)))[0]
    cores = rotations * (np.array(gains) * -np.expm1(-np.array(rates)))[:, None, None]
    return MatrixMemory.of_factors(Heads.exponential(rates), output, cores, basis)
