"""What a user should know about an estimate."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from memlaw.numerics.arrays import Floats
from memlaw.printing import Result
from memlaw.series.likelihoods.exact import Fitted
from memlaw.series.likelihoods.gaussian import Stretch, fit_law
from memlaw.series.likelihoods.whittle import local_whittle
from memlaw.series.observations import Observations
from memlaw.series.regressors import Regressors
from memlaw.series.seasons.known import Effect
from memlaw.series.selection.choice import Choice
from memlaw.series.selection.families import HIGHEST_D_WITH_A_SLOPE
from memlaw.series.shape import Shape
from memlaw.series.transforms import Transform, scale_of

_SIGNIFICANCE = 1e-3
_SHORT_LENGTH = 250
_TREND_POINTS = 512
# Nearer to HIGHEST_D_WITH_A_SLOPE, no slope is tested for.
_HIGHEST_TESTED_D = 1.45
_SKEW_POINTS = 20_000
_STRONG_SKEW = 1.0
# In standard errors.
_APART = 3.0
# Over the length.
_ROOT_AT_ONE = 5.0


class Diagnostic(Result):
    """Something that a user should know about a fit.

    Attributes
    ----------
    code : str
        A name for programs to test.
    message : str
        What was found and what to do about it, for people.

    Examples
    --------
    >>> import memlaw
    >>> import numpy as np
    >>> series = np.random.default_rng(1).normal(size=1000)
    >>> "nonstationary" in [each.code for each in memlaw.estimate_memory(series.cumsum()).diagnostics]
    True
    """

    code: str
    message: str


_MESSAGES = {
    "outliers": "Some values lie too far beyond the rest to be honest, and count as missing. Or use keep_outliers.",
    "rival_won": "On held-out values, {rival} clearly beat the model that BIC chose, so that is the law.",
    "recurring_breaks": "The level shifted more than once, so the law is one that follows further shifts.",
    "added_noise": "White noise lies on top of the memory. The law's ARMA terms stand for it.",
    "nonstationary": "d is ½ or more, so the series is not stationary. The law is that of its differences.",
    "near_nonstationary": "The 95% interval of d spans ½, so the series may or may not be stationary.",
    "no_memory": "The 95% interval of d includes 0, so the series is no proof of long memory.",
    "ambiguous": "A model with quite another d fits about as well. The interval allows for it.",
    "clustered_volatility": "Large errors come in spells, which makes the interval {widening:.2g} times as wide.",
    "overdifferenced": "The slowest swings are absent, as after a difference too many. Try the cumulative sum.",
    "short_series": f"With fewer than {_SHORT_LENGTH} values, d comes out about 5/length too low.",
    "trend": "The series has a linear trend, which mimics memory and inflates d. Use detrend.",
    "skewed": "The values are strongly skewed. They are nearer to Gaussian after the transform '{transform}'.",
    "cycle": "The series has a cycle of {period:.4g} steps that the law lacks. Ask for cycles 'auto'.",
    "persistent_cycle": "A cycle is as strong as a stationary one can be, so its d may be too low.",
    "poor_fit": "The prediction errors are still correlated, which biases d. Try orders and cycles 'auto'.",
    "not_converged": "The search stopped short of the likelihood's peak, so d may be off. Try lower orders.",
    "unused_regressors": "Constant regressors, and those that follow from earlier ones, get no effect: {unused}.",
    "uneven_times": "The times are not evenly spaced. They set the order, and each value counts as one step.",
    "stretches": "The series was fitted as {stretches:,} independent stretches, for its many gaps.",
}

# With one of these, d is not to be trusted.
MISFITS = frozenset({"trend", "cycle", "poor_fit"})


def of_the_input(is_uneven: bool, effects: Sequence[Effect]) -> tuple[Diagnostic, ...]:
    unused = ", ".join(each.name for each in effects if each.standard_error is None)
    found = {"uneven_times": is_uneven, "unused_regressors": unused}
    return tuple(Diagnostic(code, _MESSAGES[code].format(unused=unused)) for code in found if found[code])


def diagnose(
    series: Floats | None,
    observations: Observations,
    choice: Choice,
    fitted: Fitted,
    interval: tuple[float, float],
    *,
    may_miss_a_trend: bool,
    has_outliers: bool,
) -> tuple[Diagnostic, ...]:
    """`series` is None if it has been transformed already."""
    (low, high), shape, d, best = interval, fitted.shape, float(fitted.vector[0]), choice.best.fit
    reach = _APART * best.errors[0] * math.sqrt(choice.inflation)
    better_scale = None if series is None else _less_skewed(series)
    found = {
        "outliers": has_outliers,
        "rival_won": choice.rival is not None,
        "recurring_breaks": choice.tracking is not None,
        "added_noise": best.shape.has_noise,
        "nonstationary": d >= 0.5,
        "near_nonstationary": low < 0.5 <= high,
        "no_memory": low <= 0 <= high and not shape.frequencies,
        "ambiguous": any(abs(each.fit.d - best.d) > reach for each in choice.near_best),
        "clustered_volatility": choice.is_volatile,
        "overdifferenced": d < 0.5
        and shape.ma
        and 1 + shape.terms(fitted.vector)[1].sum() < _ROOT_AT_ONE / fitted.count,
        "short_series": observations.count < _SHORT_LENGTH and shape.fixed_d is None,
        "trend": may_miss_a_trend and best.d < _HIGHEST_TESTED_D and _has_trend(observations, best.d),
        "skewed": better_scale is not None,
        "cycle": best.line is not None and not shape.frequencies,
        "persistent_cycle": (shape.split(fitted.vector)[0] > 0.49).any(),
        "poor_fit": observations.is_nearly_complete and best.predictable_share > 0,
        "not_converged": not fitted.converged,
        "stretches": fitted.stretches > 1,
    }
    facts = {
        "period": 2 * math.pi / (best.line or 1),
        "stretches": fitted.stretches,
        "widening": math.sqrt(choice.volatility),
        "transform": better_scale,
        "rival": "the last value" if choice.rival == "last" else "a plain autoregression",
    }
    return tuple(Diagnostic(code, _MESSAGES[code].format(**facts)) for code in found if found[code])


def _has_trend(observations: Observations, d: float) -> bool:
    """Test a slope at the d that is left beside it, since a d fitted without it absorbs the trend.

    Block means keep the slope and the long memory, and lose most short-range dynamics.
    """
    values = observations.values
    width = math.ceil(len(values) / _TREND_POINTS)
    means = values[: len(values) // width * width].reshape(-1, width).mean(axis=1)
    times = np.arange(len(means)) - (len(means) - 1) / 2
    residuals = means - times * (times @ means) / (times @ times)
    beside = local_whittle(replace(observations, values=residuals), max(len(means) // 4, 7))
    # The slope's error depends steeply on d, so allow for an estimate that is one standard error too low.
    cautious = np.clip(beside.vector + beside.errors, min(d, 0), HIGHEST_D_WITH_A_SLOPE)
    fit = fit_law(*Shape().law(cautious), [Stretch(means, np.empty(0, dtype=int))], Regressors(2))
    return bool(special.chdtrc(1, fit.last_score) < _SIGNIFICANCE)


def _less_skewed(series: Floats) -> Transform:
    """The transform that halves a strong skew, if one does."""
    sample = series[:: len(series) // _SKEW_POINTS | 1]
    sample = sample[~np.isnan(sample)]
    if not (len(sample) and sample.min() >= 0 and (plain := _skewness(sample)) > _STRONG_SKEW):
        return None
    least = np.nanmin(series)
    allowed: list[Transform] = ["log"] if least > 0 else ["log1p", "sqrt"] if least == 0 else []
    return next((each for each in allowed if abs(_skewness(scale_of(each).forward(sample))) < plain / 2), None)


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    squares = centred * centred
    return float(squares @ centred / len(values) / max(squares.mean(), 1e-200) ** 1.5)
