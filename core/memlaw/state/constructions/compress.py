"""The fewest positive modes that follow a kernel to a relative error over a finite context (Thm. 12, Cor. 25)."""

import math
from dataclasses import dataclass

from memlaw.errors import InputError, require_between, require_whole
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.laplace import one_signed
from memlaw.laws.law import LONGEST
from memlaw.outcomes import Unresolved
from memlaw.printing import printed
from memlaw.risk.excess import excess_risk
from memlaw.state.constructions.uniform import UniformFits

SMALLEST_RELATIVE_ERROR = 1e-12
MOST_COMPRESSED_MODES = 256

_MOST_MISSES = 6  # the search gives up after this many larger kernels in a row that are no better


@printed
@dataclass(frozen=True)
class Compression:
    """`relative_error` is the largest over the lags up to the context. `risk` is that of the kernel cut there."""

    kernel: Modes
    relative_error: float
    risk: float | Unresolved


def compress(law: LawLike, context: int, relative_error: float) -> Compression:
    """The weights have the kernel's own sign."""
    law = as_law(law)
    require_whole("context", context, 1, LONGEST)
    require_between("relative_error", relative_error, SMALLEST_RELATIVE_ERROR, 0.5)
    if not (mixture := one_signed(law)):
        cause = "Modes of one sign can follow only a continuous mixture of decays with one sign, and this is not one."
        remedy = "Give an algebraic, a pure fractional or a one-signed mixture law."
        raise InputError("not_applicable", "law", cause, remedy)
    if law.is_zero:
        return Compression(NO_MODES, 0.0, 0.0)
    fits = UniformFits(mixture, int(context))
    count = _guess(fits, relative_error, min(math.ceil(context / 2), MOST_COMPRESSED_MODES))
    while count > 1 and fits[count - 1].relative_error <= relative_error:
        count -= 1
    best, misses = 1.0, 0
    while (error := fits[count].relative_error) > relative_error:
        best, misses = (error, 0) if error < best else (best, misses + 1)
        if count == MOST_COMPRESSED_MODES or misses == _MOST_MISSES:
            cause = f"No kernel was found that reaches {relative_error:g} over this context in double precision."
            raise InputError("tolerance_out_of_reach", "relative_error", cause, f"Give at least {1.1 * best:.2g}.")
        count += 1
    return Compression(fits[count].kernel, error, excess_risk(law, fits[count].kernel, context))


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
