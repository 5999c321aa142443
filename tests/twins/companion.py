"""Matrix memories in state-space form, by eigenvalues, Lyapunov equations and dense covariances."""

import numpy as np
from scipy import linalg


def realise(*memories):
    """One state for all: s ← fading·s + inflow·X. Each memory predicts readout·s."""
    size = memories[0].dimension
    fadings, inflows, readouts = [], [], []
    for memory in memories:
        heads = memory.heads
        fadings.append(linalg.block_diag(np.eye(heads.lags, k=-1), np.diag(heads.signs * np.exp(-heads.rates))))
        inflows.append(np.append(np.eye(heads.lags, 1), np.ones(len(heads.rates))))
        readouts.append(np.hstack(list(np.tensordot(np.vstack([heads.taps, heads.mixing]), memory.matrices, 1))))
    fading, inflow = linalg.block_diag(*fadings), np.concatenate(inflows)[:, None]
    return (
        np.kron(fading, np.eye(size)),
        np.kron(inflow, np.eye(size)),
        np.split(linalg.block_diag(*readouts), len(memories)),
    )


def radius(memory):
    fading, inflow, (readout,) = realise(memory)
    return np.abs(np.linalg.eigvals(fading + inflow @ readout)).max()


def _stationary(memory, fading, inflow, readout):
    step = fading + inflow @ readout * (memory.input == "observations")
    return step, linalg.solve_discrete_lyapunov(step, inflow @ memory.covariance @ inflow.T, method="bilinear")


def risk(memory, candidate):
    fading, inflow, (own, other) = realise(memory, candidate)
    _, states = _stationary(memory, fading, inflow, own)
    return np.trace((own - other) @ states @ (own - other).T)


def sampled_risk(memory, candidate, count=2**15):
    """On an even grid. A Lyapunov equation would square the cancellation between heads that nearly collide."""
    own, other = (np.fft.fft(each.coefficients(count), axis=0) for each in (memory, candidate))
    shifts = np.exp(-2j * np.pi * np.arange(count) / count)[:, None, None] * (memory.input == "observations")
    root = np.linalg.solve(np.eye(memory.dimension) - shifts * own, memory.noise_root)
    return np.sum(np.abs((own - other) @ root) ** 2) / count


def covariance(memory, length):
    """Of X_1, …, X_length, stacked."""
    fading, inflow, (readout,) = realise(memory)
    step, states = _stationary(memory, fading, inflow, readout)
    lagged, link = (
        [readout @ states @ readout.T + memory.covariance],
        step @ states @ readout.T + inflow @ memory.covariance,
    )
    for _ in range(length - 1):
        lagged.append(readout @ link)
        link = step @ link
    return np.block([[lagged[i - k] if i >= k else lagged[k - i].T for k in range(length)] for i in range(length)])


def kl(own, other):
    """Between two covariances."""
    ratios = linalg.eigh(own, other, eigvals_only=True)
    return np.sum(ratios - 1 - np.log(ratios)) / 2
