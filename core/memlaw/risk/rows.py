"""Risks on fixed nodes, which serve many kernels at once: all the leads of a path, or all the cuts of a search."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from memlaw.errors import InputError
from memlaw.kernels.expansion import Expansion
from memlaw.kernels.modes import Modes
from memlaw.kernels.path import PathModes
from memlaw.kernels.transfer import TAIL, WHOLE
from memlaw.laws.law import Law
from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.circle import Frequencies
from memlaw.numerics.panels import ORDER
from memlaw.numerics.sides import Side, sides
from memlaw.outcomes import EPSILON, Unresolved, unless_rounded_away
from memlaw.risk.spectral import DEPTH_STEP, DEPTHS

FULL_DEPTH = 36.0  # −log of the relative error that doubles allow

_LONGEST_FOLLOWED = 2**14  # a path's cut is followed wave by wave, up to this context
_BAND_STEP = 2.0  # in log ω, between the two nodes that give the power in the lowest band
_BLOCK = 2048  # frequencies at a time, to limit memory
_ROWS = 256  # and leads at a time
_MOST_KEPT = 2**23  # responses that are kept from one cut to the next


class _Nodes:
    """For (1/π)·∫ spectrum·|b|² dω over one side, to the share e^−depth, where b has no scale below `slowest`."""

    def __init__(self, law: Law, side: Side, slowest: float, degree: int, depth: float) -> None:
        # Near |d| = ½ the lowest frequencies, or the slowest modes, fade out slowly.
        strength = abs(law.singularities.get(side.anchor, 0.0))
        reach = (depth - math.log(1 - 2 * strength)) / (1 - strength)
        self.lowest = min(side.finest_scale, slowest, 1 / law.resonance) * math.exp(-reach)
        # A panel's error is the ellipse that reaches the anchor, to the power −2·ORDER.
        panels = side.panels(self.lowest, degree, ratio=math.tanh((depth + 4) / (4 * ORDER)) ** -2)
        self._weights, self._has_band = panels.weights.ravel() / math.pi, side.is_singular
        distances = np.append(panels.nodes, self.lowest * np.exp([0, _BAND_STEP]))
        self.blocks = [side.at(distances[start : start + _BLOCK]) for start in range(0, len(distances), _BLOCK)]
        self._spectrum = law.root_spectrum(side.at(distances)) ** 2

    def integral(self, squares: list[Floats], band: float | None = None) -> float:
        """From |b|² on each block. Unless its `band` is given, the integrand is one power below the panels."""
        values = self._spectrum * np.concatenate(squares)
        total, (edge, above) = float(self._weights @ values[:-2]), values[-2:].tolist()
        if band is not None:
            return total + band
        if self._has_band and edge and above:
            total += self.lowest * edge / max(1 + math.log(above / edge) / _BAND_STEP, EPSILON) / math.pi
        return total


def _responses(modes: Modes, frequencies: Frequencies) -> Complexes:
    """1/(1 − x·z), with a row for each state."""
    _, rates, angles = modes.with_conjugates()
    responses = frequencies.chords(angles)
    responses *= np.exp(-rates)[:, None]
    responses -= np.expm1(-rates)[:, None]
    return np.reciprocal(responses, out=responses)


class Cuts:
    """The risk of a law's own kernel, cut at any context from `shortest` to `longest`, for a law that has modes.

    The tail's delay drops out, so nothing oscillates, and nothing cancels.
    """

    def __init__(self, law: Law, shortest: int, longest: int, depth: float = FULL_DEPTH) -> None:
        self._lead, law = law.lead, law.one_step
        slowest, degree = 1 / (longest + len(self._lead)), law.degree
        self._sides = [_Nodes(law, each, slowest, degree, depth) for each in sides(law.singularities, law.input_peaks)]
        lowest = min(each.lowest for each in self._sides)
        kernel = law.expansion(1 / lowest if law.singularities else longest)
        is_felt = (kernel.modes.rates > lowest / 10) | (not law.singularities)
        self._kernel = Expansion(kernel.head, kernel.modes[is_felt & (kernel.after(shortest).modes.weights != 0)])
        size = self._kernel.modes.states * sum(len(block) for each in self._sides for block in each.blocks)
        self._responses = cache(_responses) if size <= _MOST_KEPT else _responses

    def risk(self, context: int) -> float:
        lead, tail = self._lead, self._kernel.after(context)
        tail = tail if lead.is_path else lead.moved(tail)
        weights, first = tail.modes.with_conjugates()[0], tail.coefficients(len(lead) * lead.is_path)

        def squares(block: Frequencies) -> Floats:
            transfer = block.z_to(tail.degree) * (weights @ self._responses(self._kernel.modes, block))
            if tail.degree:
                transfer += Expansion(tail.head).transfer(block, None).parts[WHOLE]
            return _mean_square(lead.transfers(transfer, block.z, first) if lead.is_path else iter([transfer]))

        return sum(each.integral(list(map(squares, each.blocks))) for each in self._sides)


def path_risk(law: Law, candidate: Law | PathModes, context: int | None) -> float | Unresolved:
    """The mean over the leads, at unit variance. A law as candidate is at the same lead."""
    if (context or 0) > _LONGEST_FOLLOWED:
        cause = "The cut of another kernel is followed wave by wave along a path, which takes too long here."
        raise InputError(
            "out_of_range", "context", cause, f"Give at most {_LONGEST_FOLLOWED:,}, or one lead at a time."
        )
    singular = {*law.singularities, *(candidate.singularities if isinstance(candidate, Law) else ())}
    degree, slowest = max(law.degree, candidate.degree, context or 0), 1 / (len(law.lead) + (context or 0))
    risk = noise = 0.0
    for side in sides(singular, np.append(law.input_peaks, candidate.peaks)):
        nodes, squares, sizes = _Nodes(law, side, slowest, degree, FULL_DEPTH), [], []
        for block in nodes.blocks:
            pairs = zip(_rows(law, block, None), _rows(candidate, block, context), strict=True)
            squares.append(_mean_square(own - other for own, other in pairs))
            sizes.append(_term_sizes(law, block) + _term_sizes(candidate, block))
        band, band_noise = _band_of_growing_kernels(law, candidate, context, side, nodes.lowest)
        risk += nodes.integral(squares, band)
        noise += nodes.integral([each**2 for each in sizes], band_noise)
    rounding = 2 * EPSILON * math.sqrt(noise)
    return unless_rounded_away(risk, rounding * (2 * math.sqrt(risk) + rounding))


def _band_of_growing_kernels(
    law: Law, candidate: Law | PathModes, context: int | None, side: Side, lowest: float
) -> tuple[float, float] | tuple[None, None]:
    """The risk from below the panels, and that if nothing cancelled, where the error is a sum of growing powers."""
    kernels = [law, candidate] if isinstance(candidate, Law) and context is None else [law]
    if side.anchor or all(each.kernel_singularities.get(0.0, 0.0) >= 0 for each in kernels):
        return None, None
    edge, damping = side.at(np.array([lowest])), 0.5 - law.singularities.get(0.0, 0.0)
    at_edge = np.array([*_rows(law, edge, None)]) - np.array([*_rows(candidate, edge, context)])
    parts = [at_edge * np.exp(damping * DEPTHS)]
    for sign, each in zip((1, -1), kernels, strict=False):
        # Each row multiplies the slowest modes by the sum of its responses.
        change = each.one_step.change_below(edge, DEPTHS, damping)
        parts.append(np.outer(sign * np.cumsum(each.lead.responses), change))
    spectrum = 1.0 if law.reads_innovations else np.exp(-2 * law.log_whitening_below(edge, DEPTHS).real)
    weights = -DEPTH_STEP * DEPTHS * lowest / math.pi * spectrum
    errors, sizes = np.abs(sum(parts)), sum(map(np.abs, parts))
    return float(np.mean(errors**2 @ weights)), float(np.mean(sizes**2 @ weights))


def _mean_square(rows: Iterator[Complexes]) -> Floats:
    total, count = 0.0, 0
    for count, row in enumerate(rows, 1):  # noqa: B007
        total = total + row.view(float) ** 2
    return np.reshape(total, (-1, 2)).sum(axis=1) / count


def _rows(kernel: Law | PathModes, block: Frequencies, context: int | None) -> Iterator[Complexes]:
    """The transfer function of each lead."""
    delay = block.z_to(context or 0)
    if isinstance(kernel, PathModes):
        responses = _responses(kernel, block)
        if context:
            late = np.append(powers := kernel.powers(context), powers[kernel.paired].conj())
            responses *= 1 - late[:, None] * delay
        halves = kernel.readouts / (1 + kernel.paired)
        weights = np.hstack([halves, halves[:, kernel.paired].conj()])
        for start in range(0, len(weights), _ROWS):
            yield from weights[start : start + _ROWS] @ responses
        return
    lead, law = kernel.lead, kernel.one_step
    parts, values = law.transfer(block, context).parts, law.first_coefficients((context or 0) + len(lead))
    wholes = lead.transfers(parts[WHOLE], block.z, values)
    if not context:
        yield from wholes
        return
    tails = lead.transfers(parts[TAIL] / block.anchor_to(context), block.z, values[context:])
    yield from (whole - delay * tail for whole, tail in zip(wholes, tails, strict=True))


def _term_sizes(kernel: Law | PathModes, block: Frequencies) -> Floats:
    """What the rows would be if nothing in them cancelled."""
    if isinstance(kernel, PathModes):
        sizes = np.abs(kernel.readouts).max(axis=0)
        return np.append(sizes, sizes[kernel.paired]) @ np.abs(_responses(kernel, block))
    return np.abs(kernel.lead.responses).sum() * np.abs(kernel.one_step.transfer(block, None).parts[WHOLE])
