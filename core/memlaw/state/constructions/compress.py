"""The fewest positive modes that follow a kernel to a relative error over a finite context (Thm. 12, Cor. 25)."""

import math

from memlaw.errors import InputError, require_between, require_whole
from memlaw.kernels.modes import NO_MODES, Modes
from memlaw.laws.kinds import LawLike, as_law
from memlaw.laws.laplace import one_signed
from memlaw.laws.law import LONGEST
from memlaw.outcomes import Unresolved
from memlaw.printing import Result
from memlaw.risk.excess import excess_risk
from memlaw.state.constructions.uniform import UniformFits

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
        The largest |b_j/a_j − 1| over the lags up to the context.
    risk : float or Unresolved
        The excess risk of the kernel, cut at the context.

    Examples
    --------
    >>> import memlaw
    >>> memlaw.compress(memlaw.Algebraic(1.1), 1000, 0.01).relative_error <= 0.01
    True
    """

    kernel: Modes
    relative_error: float
    risk: float | Unresolved


def compress(law: LawLike, context: int, relative_error: float) -> Compression:
    """Replaces a long filter by a few decaying modes that match each of its lags to a relative error.

    The modes b_j satisfy |b_j − a_j| ≤ relative_error·|a_j| up to the context. Their number grows only with the
    logarithms of the context and of the error (Thm. 12, Cor. 25). The search returns the fewest that it finds.

    Parameters
    ----------
    law : Law
        An algebraic law, pure fractional noise, or a mixture whose terms have one sign.
    context : int
        The last lag to match.
    relative_error : float
        The error to allow at each lag, from 1e-12 to 0.5.

    Returns
    -------
    Compression

    Raises
    ------
    InputError
        For any other law, or if no kernel of up to 256 modes is found that reaches this error.

    Examples
    --------
    >>> import memlaw
    >>> len(memlaw.compress(memlaw.Algebraic(1.1), 1000, 0.01).kernel)
    6
    """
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
