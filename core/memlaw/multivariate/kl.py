"""The KL divergence between trajectories of two stationary vector autoregressions (Lem. 35), exact at any length.

Both predictors are linear in one state s of the past. Whitening a trajectory from a zero state leaves the innovations
plus the fading response to s_0, so its covariance is white plus low rank. What that needs of T steps is a `_Segment`,
and segments join, so log₂T joins reach any length.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from memlaw.errors import InputError, require_whole
from memlaw.laws.law import LONGEST
from memlaw.multivariate.grid import Grid
from memlaw.multivariate.heads import Heads
from memlaw.multivariate.memory import MatrixMemory, inverse_root
from memlaw.multivariate.risk import filtered_error
from memlaw.multivariate.spectrum import Spectrum, resolving_panels
from memlaw.numerics.arrays import Floats
from memlaw.numerics.gamma import exp_remainder
from memlaw.outcomes import EPSILON, Approximation, Unresolved, scaled
from memlaw.printing import Result

MOST_STATES = 1024

_MOST_WORK = 64 * MOST_STATES**3  # The largest state may take one length of 64 bits, at a few products a bit.


class Divergence(Result):
    """How distinguishable the paths of one matrix memory are from those of another, in nats.

    Attributes
    ----------
    rate : float or Unresolved
        The Kullback–Leibler divergence of one row, given the infinite past.
    squared_error : float or Unresolved
        Σ_j ‖A_j − B_j‖², over all entries of the two memories' coefficients.
    values : list of float or Unresolved
        For each length, the exact divergence of a stationary path of so many rows.
    conditional_values : list of float or Unresolved
        The same given the infinite past, which is length·`rate`.
    scales : list of float or Unresolved
        length·`squared_error`. With equal innovations, Lem. 35 bounds each value by an unspecified multiple of this.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
    >>> found = multivariate.kl_divergence(memory, None, [100])
    >>> [round(each[0], 3) for each in (found.values, found.conditional_values, found.scales)]
    [5.654, 5.921, 3.862]
    """

    rate: float | Unresolved
    squared_error: float | Unresolved
    values: list[float | Unresolved]
    conditional_values: list[float | Unresolved]
    scales: list[float | Unresolved]


def kl_divergence(memory: MatrixMemory, reference: MatrixMemory | None, lengths: Sequence[int] = ()) -> Divergence:
    """How much evidence a path of several series holds for its memory, against white noise or another memory.

    It is the Kullback–Leibler divergence between two stationary Gaussian vector autoregressions (Lem. 35), exact at
    any length.

    Parameters
    ----------
    memory : MatrixMemory
        The memory that the series follow.
    reference : MatrixMemory or None
        None stands for white noise with the covariance of the memory's innovations.
    lengths : sequence of int
        Numbers of rows, each up to 10¹⁵. Without any, only the rate is computed.

    Returns
    -------
    Divergence

    Raises
    ------
    InputError
        If either memory is unstable or reads innovations, or if a length is asked of more than 1,024 states.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> memory = multivariate.MatrixMemory.of(multivariate.Heads.exponential([0.1]), [[[0.05, 0.03], [0, 0.06]]])
    >>> found = multivariate.kl_divergence(memory, None, [10, 1000])
    >>> round(found.rate, 4), [round(each, 3) for each in found.values]
    (0.0592, [0.356, 58.941])
    """
    size = memory.dimension
    reference = reference or MatrixMemory(Heads.of_taps(np.ones((1, 1))), np.zeros((1, size, size)), memory.covariance)
    memory.require_dimension("reference", reference.dimension)
    memory.require_observations("memory", "A trajectory")
    reference.require_observations("reference", "A trajectory")
    for length in lengths:
        require_whole("length", length, 1, LONGEST)
    state = _State.of(memory, reference, lengths) if lengths else None

    panels = resolving_panels(memory, Heads.joined([memory.heads, reference.heads]).panels(), "memory")
    grid = Grid.of(resolving_panels(reference, panels, "reference"))
    own = Spectrum(memory, grid)
    rate, squared = _rate(own, reference), filtered_error(own, reference, white=True)
    values: list[float | Unresolved] = [0.0] * len(lengths)
    if state and rate != 0:
        step = state.step(memory, reference)
        covariances = state.covariance(own), state.covariance(Spectrum(reference, grid))
        known = Approximation(0.0, rate.at_most) if isinstance(rate, Unresolved) else Approximation(rate)
        for index, length in enumerate(lengths):
            boundary, error = step.repeated(int(length)).boundary(*covariances)
            values[index] = Approximation(length * known.value + boundary, length * known.error + error).resolved()
    conditional, scales = ([scaled(each, length) for length in lengths] for each in (rate, squared))
    return Divergence(rate, squared, values, conditional, scales)


def _rate(own: Spectrum, reference: MatrixMemory) -> float | Unresolved:
    """Half of Σ (x − log(1 + x)) over the eigenvalues of Σ_B⁻¹Σ_A − I, plus half of the risk in the metric Σ_B⁻¹."""
    whitener = inverse_root(reference.noise_root)
    excess = np.linalg.eigvalsh(whitener @ (own.memory.covariance - reference.covariance) @ whitener.T)
    ratios = np.linalg.svd(whitener @ own.memory.noise_root, compute_uv=False)[::-1] ** 2
    # Near 1 a ratio has lost digits that its excess keeps.
    logs = [math.log1p(x) if abs(x) < 0.5 else math.log(ratio) for x, ratio in zip(excess, ratios, strict=True)]
    noise = math.fsum(map(exp_remainder, logs))
    risk = filtered_error(own, reference, left=whitener)
    if isinstance(risk, Unresolved):
        return Approximation(noise, risk.at_most).resolved(0.5)
    return (noise + risk) / 2


@dataclass(frozen=True, eq=False)
class _Segment:
    """Over some steps under the memory: s ← (I − closed_loop)·s + a, and v = drive·s + b.

    v sums the reference's residuals, each weighted by its response to s_0. `noise` is the covariance of (a, b),
    `open_loop` is I minus the map of s without input, and `gramians` holds each predictor's observability Gramian.
    Maps are kept as their distance from I, which slow modes need.
    """

    closed_loop: Floats
    open_loop: Floats
    drive: Floats
    noise: tuple[Floats, Floats, Floats]
    gramians: Floats

    def then(self, later: "_Segment") -> "_Segment":
        identity = np.eye(len(self.closed_loop))
        back, onward = (identity - self.open_loop).T, identity - later.closed_loop
        (aa, ba, bb), (later_aa, later_ba, later_bb) = self.noise, later.noise
        drive = back @ later.drive
        driven, mixed = drive @ aa, drive @ ba.T
        return _Segment(
            later.closed_loop + onward @ self.closed_loop,
            later.open_loop + (identity - later.open_loop) @ self.open_loop,
            self.drive + drive @ (identity - self.closed_loop),
            (
                onward @ aa @ onward.T + later_aa,
                (ba + driven) @ onward.T + back @ later_ba,
                bb + mixed + mixed.T + driven @ drive.T + back @ later_bb @ back.T,
            ),
            self.gramians + back @ later.gramians @ back.T,
        )

    def repeated(self, count: int) -> "_Segment":
        result = self
        for bit in f"{count:b}"[1:]:
            # Once the response to s_0 has died out, more steps add nothing.
            if np.abs(np.eye(len(self.open_loop)) - result.open_loop).max() < EPSILON:
                break
            result = result.then(result)
            result = result.then(self) if bit == "1" else result
        return result

    def boundary(self, own: Floats, other: Floats) -> tuple[float, float]:
        """The divergence less length·rate, and its rounding error, from the state's covariance under each memory."""
        identity, (own_gramian, gramian) = np.eye(len(own)), self.gramians
        system, whole = identity + other @ gramian, gramian + self.drive
        terms = [
            np.linalg.slogdet(system)[1],
            -np.linalg.slogdet(identity + own @ own_gramian)[1],
            np.sum((gramian + 2 * self.drive) * own),
            -np.sum(np.linalg.solve(system, other) * (whole @ own @ whole.T + self.noise[2])),
        ]
        size = len(own) + np.abs(terms).sum() + np.sum((np.abs(gramian) + np.abs(own_gramian)) * np.abs(own + other))
        return float(np.sum(terms)) / 2, 16 * EPSILON * float(size)


@dataclass(frozen=True, eq=False)
class _State:
    """Recent lags and modes, of the combinations of series that either memory reads. Modes have about unit variance."""

    heads: Heads
    reads: Floats
    writes: Floats

    @classmethod
    def of(cls, memory: MatrixMemory, reference: MatrixMemory, lengths: Sequence[int]) -> "_State":
        heads, units = Heads.joined([memory.heads, reference.heads]), memory.units
        rows = (np.concatenate([memory.matrices, reference.matrices]) * units).reshape(-1, len(units))
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
        basis = scipy.linalg.orth(rows.T, rcond=1e-14) if rows.any() else np.eye(len(units), 1)
        count = (heads.lags + len(heads.rates)) * basis.shape[1]
        if count > MOST_STATES:
            cause = f"The two memories take {count:,} states, and the limit for a finite length is {MOST_STATES:,}."
            raise InputError("too_long", "length", cause, "Leave it out to get the rate, or use fewer lags or heads.")
        if count**3 * sum(int(length).bit_length() for length in lengths) > _MOST_WORK:
            raise InputError("too_long", "length", f"That is too many for {count:,} states.", "Give fewer lengths.")
        return cls(heads, basis.T / units, units[:, None] * basis)

    @property
    def _scales(self) -> Floats:
        return np.sqrt(-np.expm1(-2 * self.heads.rates))

    def covariance(self, spectrum: Spectrum) -> Floats:
        heads, width = self.heads, len(self.reads)
        count = heads.lags + len(heads.rates)
        total = np.zeros((count, width, count, width))
        for grid in spectrum.grid.pieces(max(count * width, spectrum.memory.dimension**2)):
            read = self.reads @ spectrum.at(grid).weighted @ self.reads.T
            modes = grid.one_pole(heads.rates, heads.signs) * self._scales
            filters = np.hstack([grid.powers(np.arange(float(heads.lags))), modes])
            for row in range(width):
                total[:, row] += np.tensordot(filters, filters.conj()[:, :, None] * read[:, None, row], (0, 0)).real
        return total.reshape(count * width, -1)

    def step(self, memory: MatrixMemory, reference: MatrixMemory) -> _Segment:
        heads, lags = self.heads, self.heads.lags
        fading = scipy.linalg.block_diag(np.eye(lags) - np.eye(lags, k=-1), np.diag(heads.losses))
        opened = np.kron(fading, np.eye(len(self.reads)))
        inflow = np.kron(np.append(np.eye(lags, 1), self._scales)[:, None], self.reads)
        weights = np.split(np.vstack([heads.taps, heads.mixing / self._scales[:, None]]), [len(memory.heads)], axis=1)
        own, other = (
            np.hstack(list(each.combine(columns).real @ self.writes))
            for each, columns in zip((memory, reference), weights, strict=True)
        )
        own_weighted = np.linalg.solve(memory.covariance, own).T
        weighted = np.linalg.solve(reference.covariance, other).T
        a, b = inflow @ memory.noise_root, weighted @ memory.noise_root
        return _Segment(
            opened - inflow @ own,
            opened,
            weighted @ (own - other),
            (a @ a.T, b @ a.T, b @ b.T),
            np.stack([own_weighted @ own, weighted @ other]),
        )
