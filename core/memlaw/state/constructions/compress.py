"""The fewest positive modes that follow a kernel to a relative error over a finite context (Thm. 12, Cor. 25)."""

import math
from typing import Literal

from memlaw.errors import InputError, require_between, require_whole
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.laplace import Laplace, one_signed
from memlaw.laws.law import LONGEST
from memlaw.outcomes import Unresolved
from memlaw.printing import Result
from memlaw.risk.excess import excess_risk
from memlaw.state.constructions.mass import Mass
from memlaw.state.constructions.uniform import Uniform, UniformFits

KeptMass = Literal["total", "context"]

SMALLEST_RELATIVE_ERROR = 1e-12
MOST_COMPRESSED_MODES = 256

_MOST_MISSES = 6  # the search gives up after this many larger kernels in a row that are no better


class Compression(Result):
    """A few modes that follow a long kernel, as `compress` gives them.

    Attributes
    ----------
    kernel : Modes
        Its weights have the sign of the law's kernel.
    relative_error : float
        The largest |b_j/a_j − 1| over the lags up to the context, and between them if that was asked for.
    risk : float, Unresolved or None
        The excess risk of the kernel, cut at the context. None for an exponent up to ½, where every risk is infinite.
    total_mass, law_total_mass : float
        The mass of the kernel, never cut, and that of the law, which may be infinite. A mass is the sum of the
        weights, or with `between_lags` their integral from lag 1 on.
    context_mass, law_context_mass : float
        The same up to the context.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.compress(memlaw.Algebraic(1.1), 1000, 0.01).relative_error <= 0.01
    True
    """

    kernel: Modes
    relative_error: float
    risk: float | Unresolved | None
    total_mass: float
    law_total_mass: float
    context_mass: float
    law_context_mass: float


def compress(
    law: LawLike, context: int, relative_error: float, *, between_lags: bool = False, keep_mass: KeptMass | None = None
) -> Compression:
    """Replaces a long filter by a few decaying modes that match each of its lags to a relative error.

    The modes b_j satisfy |b_j − a_j| ≤ relative_error·|a_j| up to the context. Their number grows only with the
    logarithms of the context and of the error (Thm. 12, Cor. 25). The search returns the fewest that it finds.

    Parameters
    ----------
    law : Law
        An algebraic law, pure fractional noise, or a mixture whose terms have one sign. Exponents below ½ are allowed.
    context : int
        The last lag to match.
    relative_error : float
        The error to allow at each lag, from 1e-12 to 0.5.
    between_lags : bool
        Keep to that error at every real t from 1 to the context, where the modes give Σ weight·exp(−rate·(t − 1)).
        A model in continuous time needs this.
    keep_mass : {'total', 'context'}, optional
        Give the modes exactly the law's mass: over all time, which is the branching ratio of a Hawkes process, or
        up to the context, for a kernel that is cut there. The mass is the sum of the weights, or with `between_lags`
        their integral from lag 1 on.

    Returns
    -------
    Compression

    Raises
    ------
    InputError
        For any other law, for a total mass that is infinite, or if no kernel of up to 256 modes is found that
        reaches this error.

    Examples
    --------
    >>> import memlaw
    >>> len(memlaw.compress(memlaw.Algebraic(1.1), 1000, 0.01).kernel)
    6

    Omori's law 0.16·(1 + time)^−1.2 for a Hawkes process, which keeps its branching ratio of 0.8:

    >>> found = memlaw.compress(memlaw.Algebraic(1.2, 0.16), 10_000, 1e-3, between_lags=True, keep_mass="total")
    >>> len(found.kernel), round(float(sum(found.kernel.weights / found.kernel.rates)), 12)
    (11, 0.8)
    """
    law = as_law(law)
    require_whole("context", context, 1, LONGEST)
    require_between("relative_error", relative_error, SMALLEST_RELATIVE_ERROR, 0.5)
    if not (mixture := one_signed(law)):
        cause = "Modes of one sign can follow only a continuous mixture of decays with one sign, and this is not one."
        remedy = "Give an algebraic, a pure fractional or a one-signed mixture law."
        raise InputError("not_applicable", "law", cause, remedy)
    masses = {"total": Mass(bool(between_lags), math.inf), "context": Mass(bool(between_lags), context)}
    kept = _kept_mass(mixture, masses, keep_mass)
    if law.is_zero:
        return Compression(NO_MODES, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    fits = UniformFits(mixture, int(context), between_lags=between_lags, kept=kept)
    # Each mode can match two whole lags.
    most = MOST_COMPRESSED_MODES if between_lags else min(math.ceil(context / 2), MOST_COMPRESSED_MODES)
    kernel, error = _fewest(fits, relative_error, most)
    risk = excess_risk(law, kernel, context) if law.has_finite_energy else None
    total, within = ((mass.of_modes(kernel), mass.of_law(mixture)) for mass in masses.values())
    return Compression(kernel, error, risk, *total, *within)


def _kept_mass(law: Laplace, masses: dict[str, Mass], name: str | None) -> Mass | None:
    if name is None:
        return None
    if name not in masses:
        raise InputError("out_of_range", "keep_mass", f"{name!r} is unknown.", "Give 'total' or 'context'.")
    if math.isinf(value := masses[name].of_law(law)):
        cause = "The weights fall like 1/lag or more slowly, so their total mass is infinite."
        raise InputError("not_applicable", "keep_mass", cause, "Give 'context', and cut the kernel there.")
    return masses[name] if value else None


def _fewest(fits: UniformFits, relative_error: float, most: int) -> Uniform:
    count = _guess(fits, relative_error, most)
    while count > 1 and fits[count - 1].relative_error <= relative_error:
        count -= 1
    best, misses = 1.0, 0
    while (error := fits[count].relative_error) > relative_error:
        best, misses = (error, 0) if error < best else (best, misses + 1)
        if count == MOST_COMPRESSED_MODES or misses == _MOST_MISSES:
            cause = f"No kernel was found that reaches {relative_error:g} over this context in double precision."
            raise InputError("tolerance_out_of_reach", "relative_error", cause, f"Give at least {1.1 * best:.2g}.")
        count += 1
    return fits[count]


def _guess(fits: UniformFits, relative_error: float, most: int) -> int:
    """The number of correct digits grows about in proportion to the number of modes."""
    count = 1
    while count < most:
        fit = fits.least_squares(count)
        digits = -math.log(max(math.sqrt(2 * fit.risk / len(fit.residuals)), 1e-20))
        wanted = math.ceil(count * -math.log(relative_error) / max(digits, 0.1))
        if wanted <= count:
            break
        count = min(max(count + 1, min(wanted - 1, int(1.25 * count))), most)
    return count
