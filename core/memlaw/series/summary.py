"""From a choice of models to an estimate: the final fit, the interval, the verdict and the costs."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from memlaw.errors import InputError
from memlaw.laws.law import MOST_DIFFERENCES
from memlaw.numerics.arrays import Floats
from memlaw.series.diagnostics import MISFITS, diagnose
from memlaw.series.likelihoods.exact import Fitted, exact_fit
from memlaw.series.likelihoods.whittle import SpectralFit, plain_whittle
from memlaw.series.model import Model
from memlaw.series.observations import Observations, require_variation
from memlaw.series.options import Options
from memlaw.series.regressors import Regressors
from memlaw.series.results import Alternative, Break, Cycle, Estimate, Season, Wave
from memlaw.series.seasons.adjustment import Adjustment
from memlaw.series.seasons.known import Profile
from memlaw.series.selection.choice import Candidate, Choice
from memlaw.series.selection.cost import estimation_price, level_price
from memlaw.series.selection.verdict import End, interval_ends, memory_of, memory_within, unit_roots, verdict
from memlaw.series.shape import HIGHEST_D, STRONGEST, Shape

_MOST_ALTERNATIVES = 10
_MOST_WAVES = 12
_CLEAR_WEIGHT = 0.85


def summarised(adjustment: Adjustment, choice: Choice, options: Options, blank: Model, given: Floats) -> Estimate:
    """`blank` is the model so far, with no law of its own. `given` are the user's values after the transform."""
    values, observations, outliers = adjustment.values, adjustment.observations, blank.outliers
    used = choice.tracking or choice.best
    fitted = _fitted(observations, used, options)
    _require_inside(float(fitted.vector[0]), choice.best.fit)
    require_variation(math.sqrt(fitted.variance), 1.0, is_constant=False)
    law, differences = fitted.shape.law(fitted.vector, fitted.variance * observations.scale**2)
    breaks = tuple(sorted(observations.start + each for each in used.regressors.breaks))
    has_trend, seasons = used.regressors.terms > 1, adjustment.profiles
    model = replace(blank, law=law, differences=differences, has_trend=has_trend, breaks=breaks, seasons=seasons)
    model = model.fitted_to(values, observations.mean)

    # A law with cycles alone is about the strongest of them.
    has_cycles_alone = fitted.shape.frequencies and fitted.shape.fixed_d == 0
    main = 1 + int(fitted.shape.split(fitted.vector)[0].argmax()) if has_cycles_alone else 0
    errors = fitted.errors * math.sqrt(choice.volatility if choice.is_volatile else 1)
    if choice.tracking or choice.best.fit.shape.has_noise:
        errors[0] = choice.best.fit.errors[0] * math.sqrt(choice.inflation)
    d, (interval, ends) = float(fitted.vector[main]), _interval(choice, fitted, main)
    at_zero = interval if not main else (0.0, 0.0)
    diagnostics = diagnose(
        None if model.transform else given,
        observations,
        choice,
        fitted,
        at_zero,
        may_miss_a_trend=choice.best.regressors == Regressors(1) and (not options.chooses or options.detrend is False),
        has_outliers=bool(outliers),
    )
    has_rivals = options.chooses or fitted.shape.frequencies
    memory = verdict(choice, interval) if has_rivals else memory_within(*interval)
    # What a law misses could be long memory, but it does not take away what the chosen one has shown.
    if MISFITS & {each.code for each in diagnostics} and not (options.chooses and memory == "long"):
        memory = "undecided"

    span, count = len(observations.values), observations.count
    trend, shifts = _trend_and_breaks(values, observations, model, choice.best.regressors)
    total_d, at_last_level = float(fitted.vector[0]), span - max(used.regressors.breaks, default=0)
    inside = sum(0 < each.position - observations.start < span for each in outliers)
    log_likelihood = fitted.log_likelihood - fitted.count * math.log(observations.scale)
    risk = estimation_price(choice, model, total_d, count) * law.variance / count
    tolerance = max(used.fit.shape.parameters, 1) * law.variance / count
    return Estimate(
        memory=memory,
        d=d,
        standard_error=float(errors[main]),
        interval=interval,
        model=replace(model, default_tolerance=tolerance, estimation_risk=risk),
        mean=observations.mean,
        trend=trend,
        length=count,
        missing=len(observations.missing) - inside,
        seasons=_seasons(adjustment, fitted),
        breaks=shifts,
        outliers=list(outliers),
        cycles=list(map(Cycle, fitted.shape.frequencies, fitted.vector[1:].tolist(), errors[1:].tolist())),
        waves=_strongest_waves(seasons, count),
        near_best=[_alternative(each, choice.inflation) for each in choice.near_best[:_MOST_ALTERNATIVES]],
        log_likelihood=None if options.method == "local_whittle" else log_likelihood,
        estimation_risk=risk,
        level_risk=level_price(total_d) * law.variance / at_last_level,
        default_tolerance=tolerance,
        bandwidth=options.bandwidth_for(observations) if options.method == "local_whittle" else None,
        diagnostics=diagnostics,
        interval_models=partial(_models_at, ends, main, fitted, model),
    )


def _fitted(observations: Observations, candidate: Candidate, options: Options) -> Fitted:
    fit, method = candidate.fit, options.method
    if method == "exact":
        return exact_fit(observations, fit, candidate.regressors, is_given=not options.chooses)
    is_plain = fit.shape == Shape() and candidate.regressors == observations.regressors
    return Fitted.of(plain_whittle(observations) if is_plain and method == "whittle" else fit, observations.count)


def _seasons(adjustment: Adjustment, fitted: Fitted) -> list[Season]:
    terms = {each.period: each for each in fitted.shape.seasonal_terms(fitted.vector)}
    wandering = {period: terms[adjustment.lags[period]] for period in adjustment.wandering_periods}
    # A short period that is not whole takes several cycles to show its extremes.
    swings = {each.period: np.ptp(each.values(0, math.ceil(each.period) + 100)) for each in adjustment.profiles}
    found = [Season(period, float(swings.get(period, 0)) / 2) for period in sorted({*swings, *wandering})]
    return [
        replace(each, lag=own.period, d=own.d, ar=sum(own.ar, 0.0), ma=sum(own.ma, 0.0))
        if (own := wandering.get(each.period))
        else each
        for each in found
    ]


def _strongest_waves(profiles: tuple[Profile, ...], count: int) -> list[Wave]:
    """Among those that stand well out of the noise, as their weights in so many values say."""
    waves = [
        Wave(frequency, math.hypot(cosine, sine))
        for each in profiles
        for frequency, cosine, sine, weight in zip(
            each.frequencies.tolist(), each.cosines, each.sines, each.weights(count), strict=True
        )
        if weight > _CLEAR_WEIGHT
    ]
    return sorted(waves, key=lambda each: -each.amplitude)[:_MOST_WAVES]


def _interval(choice: Choice, fitted: Fitted, main: int) -> tuple[tuple[float, float], list[End]]:
    """With the ends, whose fit is None where the other parameters stay as they are."""
    d, reach = float(fitted.vector[main]), 1.96 * float(fitted.errors[main]) * math.sqrt(choice.volatility)
    if main or not choice.best.fit.has_profile:
        may_be_none = main and not all(each.fit.shape.frequencies for each in choice.near_best)
        ends = [End(d - reach, None), End(d + reach, None), *[End(0.0, None)] * bool(may_be_none)]
    else:
        ends = [*interval_ends(choice), *(End(each, None) for each in (d, *(fitted.interval or ())))]
    ends.sort(key=lambda end: end.d)
    return (ends[0].d, ends[-1].d), [ends[0], ends[-1]]


def _models_at(ends: list[End], main: int, fitted: Fitted, model: Model) -> list[tuple[float, Model]]:
    found = []
    for d, fit in ends:
        if fit is None:
            shape, vector = fitted.shape, fitted.vector.copy()
            d = vector[main] = min(max(d, -STRONGEST), STRONGEST if main else HIGHEST_D)
        else:
            fit = fit.refitted(replace(fit.shape, fixed_d=d)).without_noise
            shape, vector = fit.shape, fit.vector
        law, differences = shape.law(vector, model.law.variance)
        found.append((d, replace(model, law=law, differences=differences, blend=())))
    return found


def _trend_and_breaks(
    values: Floats, observations: Observations, model: Model, found: Regressors
) -> tuple[float | None, list[Break]]:
    if found.terms < 2 and not found.breaks:
        return None, []
    breaks = tuple(sorted(found.breaks))
    span = values[observations.start :][: len(observations.values)]
    coefficients = Regressors(found.terms, (), breaks).fitted(span - observations.mean, min(model.differences, 1))
    sizes = coefficients[len(coefficients) - len(breaks) :].tolist()
    trend = float(coefficients[int(not model.differences)]) if found.terms > 1 else None
    return trend, [Break(observations.start + each, size) for each, size in zip(breaks, sizes, strict=True)]


def _alternative(candidate: Candidate, inflation: float) -> Alternative:
    fit, shape, regressors = candidate.fit, candidate.fit.shape, candidate.regressors
    return Alternative(
        bic_gap=candidate.gap,
        memory=memory_of(fit, inflation),
        d=fit.d,
        orders=(shape.ar, shape.ma),
        noise=shape.has_noise,
        trend=regressors.terms > 1,
        breaks=len(regressors.breaks),
        cycles=len(shape.frequencies),
    )


def _require_inside(d: float, best: SpectralFit) -> None:
    estimates = d, best.d
    if all(math.isclose(each, -STRONGEST) for each in estimates):
        cause = "The estimate of d runs into the bound −½, as it does for a series that was differenced too often."
        raise InputError("overdifferenced_series", "series", cause, "Give its cumulative sum instead.")
    if any(math.isclose(each, HIGHEST_D) for each in estimates) or d + unit_roots(best) >= MOST_DIFFERENCES + 1:
        cause = "The estimate of d runs into the bound 2½: even its second differences are not stationary."
        raise InputError("nonstationary_series", "series", cause, "Give its logarithm or its differences.")
