"""Rough running times in seconds, read off a request. Building a law can itself be slow, so these never do."""

import math
from dataclasses import dataclass

from memlaw_client.contract import laws
from memlaw_client.contract.series import Fitting

_CLOSED_FORM = 6e-6


@dataclass(frozen=True)
class Effort:
    """What a law takes to build, and for one gap, one spectral integral and one small kernel search."""

    build: float = 0.0
    gap: float = _CLOSED_FORM
    integral: float = 0.01
    search: float = 0.03
    is_one_signed: bool = False

    @property
    def has_closed_forms(self) -> bool:
        return self.gap == _CLOSED_FORM

    def design(self, modes: int, horizon: int | None = None) -> float:
        if self.is_one_signed and horizon is None:
            return 2e-3 + 5e-6 * modes**2
        return self.search * (0.5 + modes * math.sqrt(modes) / 25) + self.integral / 2

    def gaps(self, count: int, longest: int) -> float:
        curve = 1 + 100 * self.gap + longest * self.gap * 1e-4 if longest <= 2**20 else math.inf
        return min((1 + count) * self.gap, curve)


def effort(law: laws.Candidate) -> Effort:
    match law.kind:
        case "fractional" if not (law.ar or law.ma):
            return Effort(is_one_signed=True)
        case "fractional":
            return _cyclic(1, len(law.ar) + len(law.ma))
        case "poles":
            return _cyclic(sum(1 + (0 < pole.frequency < math.pi) for pole in law.poles), len(law.ar) + len(law.ma))
        case "algebraic":
            return Effort(gap=_CLOSED_FORM if law.input == "innovations" else 1e-3, is_one_signed=True)
        case "seasonal":
            return Effort(integral=0.006 * law.period, search=0.02 + 0.0012 * law.period)
        case "mixture":
            one_signed = len({term.c > 0 for term in law.terms}) < 2
            return Effort(1e-3 if one_signed else 0.01, 5e-4, is_one_signed=one_signed)
        case "exponential":
            count, waves = len(law.rates), len(set(law.frequencies))
            integral = 0.003 + count * 2e-5 * (1 + waves)
            return Effort(
                1e-5 * count + integral * (law.input == "observations"),
                3e-4 + 1e-7 * count**2,
                integral,
                0.015 + 3 * integral,
            )
        case "coefficients":
            count = len(law.values)
            integral = 0.003 + 3e-5 * count
            return Effort(
                2e-7 * count + 3 * integral * (law.input == "observations"), 3e-4, integral, 0.02 + 1.2e-4 * count
            )
        case "state_space":
            return Effort(integral=0.02 + 3e-5 * len(law.u) ** 2)
    return Effort()


def _cyclic(singularities: int, terms: int) -> Effort:
    gap = 3.2e-4 * (1 + singularities**2 + singularities**3 / 20) + 5e-5 * terms
    return Effort(
        3e-4 + 1e-6 * terms**2,
        gap,
        0.006 * (1 + singularities**2) + 4e-4 * terms,
        0.035 + 0.008 * singularities**1.5 + 1e-3 * terms,
    )


def estimation_seconds(request: Fitting, series: list[float | None]) -> float:
    """A dominant cycle takes longer than this, but only the series tells of one."""
    length, orders = len(series), request.orders
    given = 1 + (sum(orders) if isinstance(orders, list) else 0)
    given += 3 if request.cycles == "auto" else request.cycles or 0
    if request.method == "local_whittle":
        return 3e-3 + 1e-7 * length
    seconds = 0.02 + 1e-6 * length + bool(request.cycles) * (0.2 + 2e-6 * length)
    if request.method in (None, "exact"):
        each = 2e-4 + 3e-8 * length * (1 + 4 * min(series.count(None), 64)) + (given > 1) * (2e-3 + 2e-6 * length)
        seconds += (4 + 6 * given**2) * each
    return seconds
