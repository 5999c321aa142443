"""A series less what its seasons and regressors explain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from memlaw.errors import InputError
from memlaw.numerics.arrays import Floats
from memlaw.series.aligned import Aligned
from memlaw.series.likelihoods.whittle import SpectralFit
from memlaw.series.observations import SHORTEST_SERIES, Observations, interpolated, observed_span, refusal
from memlaw.series.options import Options
from memlaw.series.seasons.harmonic_fit import MOST_HARMONICS, HarmonicFit
from memlaw.series.seasons.known import MOST_PROFILES, Effect, Profile, known_part
from memlaw.series.seasons.periods import echoes, next_period, period_of_echo, possible_years
from memlaw.series.seasons.wandering import lags_of, wandering_fit

# In logs. A series without a season passes about once in a hundred, for each period that its calendar suggests.
_LEAST_ODDS = 0.5
_LEAST_ODDS_UNNAMED = 3.0
_VALUES_A_REGRESSOR = 5


@dataclass(frozen=True, eq=False)
class Adjustment:
    """`values` are the transformed ones less the `profiles` and `effects`, and `observations` the same on their scale.

    `wandering` has the seasonal terms of the law, and `lags` says at which lag each period may have them.
    """

    values: Floats
    observations: Observations
    profiles: tuple[Profile, ...] = ()
    effects: tuple[Effect, ...] = ()
    wandering: SpectralFit | None = None
    lags: dict[float, int] = field(default_factory=dict)

    @property
    def wandering_periods(self) -> set[float]:
        used = {each.lag for each in self.wandering.shape.seasons} if self.wandering else set()
        return {period for period, lag in self.lags.items() if lag in used}

    @property
    def has_seasons(self) -> bool:
        return bool(self.profiles or self.wandering)


def adjusted(values: Floats, series: Aligned, options: Options) -> Adjustment:
    """`values` are the series' own after the transform, with NaN for its outliers."""
    for column in series.regressors.values():
        values = values + 0 * column[: len(values)]
    plain = Adjustment(values, Observations.of(values, bool(options.detrend)))
    options.require_enough(plain.observations)
    length = len(plain.observations.values)
    series = replace(series, regressors=_informative(series, ~np.isnan(values))) if series.regressors else series
    periods = _Periods(_given(options.periods, length), [])
    if options.seeks_seasons and options.chooses and series.calendar:
        periods.likely = [each for each in series.calendar.periods if each <= length / 2]
    found = _with_periods(plain, series, periods, options)
    for _ in range(min(MOST_PROFILES, length // 10) - len(periods.likely) if options.seeks_seasons else 0):
        known = [each.period for each in found.profiles]
        if not periods.add(next_period(found.observations, known, is_thorough=options.chooses), known, length):
            break
        found = _with_periods(plain, series, periods, options)
    if not options.may_wander:
        return found
    if (
        options.seeks_seasons
        and not found.profiles
        and periods.guess(plain.observations, has_calendar=bool(periods.likely))
    ):
        found = _with_periods(plain, series, periods, options)
    lags = periods.lags(found, length)
    return (
        replace(found, wandering=wandering_fit(found.observations, list(lags.values())), lags=lags) if lags else found
    )


@dataclass
class _Periods:
    """The `sure` ones were given, or showed as a line. The `likely` ones must still pass a test."""

    sure: list[float]
    likely: list[float]
    least_odds: float = _LEAST_ODDS

    def guess(self, observations: Observations, *, has_calendar: bool) -> bool:
        """Whether an echo or a usual year suggests more. Not being named beforehand, they need more evidence."""
        echo = period_of_echo(observations.values)
        found = [*([echo] if echo else []), *([] if has_calendar else possible_years(observations.values))]
        self.likely, self.least_odds = list({*self.likely, *found}), _LEAST_ODDS_UNNAMED
        return bool(found)

    def add(self, period: float | None, known: list[float], length: int) -> bool:
        """Whether it is new beside those that have a profile."""
        if period is None:
            return False
        # A likely period that failed its own test is the one, if it is about the same.
        period = next((each for each in self.likely if abs(1 / each - 1 / period) * length < 1), period)
        if period in self.sure or any(_is_part_of(period, each, length) for each in known):
            return False
        self.sure = [each for each in self.sure if not _is_part_of(each, period, length)] + [period]
        self.likely = list({*self.likely, *_kin(period, length)} - {*self.sure})[: MOST_PROFILES - len(self.sure)]
        return True

    def lags(self, found: Adjustment, length: int) -> dict[float, int]:
        """At which each may wander. One without a profile needs an echo."""
        # A likely period takes precedence over a near miss, and over a line that is too fast to be its day.
        sure = [
            each
            for each in self.sure
            if not any(0.8 < each / other < 1.25 or each < other / 7 < 50 for other in self.likely)
        ]
        shown = {*sure, *(each.period for each in found.profiles)}
        doubtful = {each: lag for each in set(self.likely) - shown for lag in lags_of([each], length).values()}
        is_lone = echoes(found.observations.values)[1] if doubtful else np.empty(0)
        return lags_of(
            {*sure, *(shown & set(self.likely)), *(each for each, lag in doubtful.items() if is_lone[lag])}, length
        )


def _informative(series: Aligned, is_seen: NDArray[np.bool_]) -> dict[str, Floats]:
    """The regressors that vary where the series has values, and do not follow from those before them."""
    count = int(is_seen.sum())
    if series.regressors and count < _VALUES_A_REGRESSOR * (len(series.regressors) + 2):
        cause = f"It has {count} values for {len(series.regressors)} regressors."
        raise refusal(cause, "Give fewer regressors, or more values.")
    found, basis = {}, np.full((1, count), count**-0.5)
    for name, column in series.regressors.items():
        seen = new = column[: len(is_seen)][is_seen]
        for _ in range(2):
            new = new - basis @ new @ basis
        if (size := np.linalg.norm(new)) > 1e-6 * math.sqrt(count) * (seen.std() + 1e-7 * abs(seen.mean())):
            found[name], basis = column, np.vstack([basis, new / size])
    return found


def _given(periods: Sequence[float] | None, length: int) -> list[float]:
    for index, period in enumerate(periods or ()):
        if period > length / 2:
            cause = f"The series has {length:,} values, which is less than two cycles of {period:,.10g}."
            raise InputError("out_of_range", f"periods[{index}]", cause, "Leave this period out, or give more values.")
    return sorted(set(periods or ()))


def _is_part_of(period: float, longer: float, length: int) -> bool:
    """Whether it is a mere harmonic, as far as so many values can tell. A day within a week is more than that."""
    number = round(longer / period)
    return (
        0 < number <= MOST_HARMONICS
        and abs(longer / period - number) * length < longer
        and (number != 7 or period < 12)
    )


def _kin(period: float, length: int) -> list[float]:
    """If it may be a day or a week, the others of day, week and year."""
    day = period / 7 if period % 7 == 0 else period
    found = [day * each for each in (1, 7, 365.25)] if day == 1 or day % 24 == 0 else []
    return [each for each in found if 2 <= each <= length / 2]


def _with_periods(plain: Adjustment, series: Aligned, periods: _Periods, options: Options) -> Adjustment:
    sure, likely = periods.sure, periods.likely
    if not (sure or likely or series.regressors):
        return plain
    span = observed_span(plain.values, SHORTEST_SERIES)
    # The profiles are fitted on the calendar's slots, where a holiday is a gap.
    slots = series.slots(span.stop)[span.start :]
    values, places = np.full(slots[-1] + 1 - slots[0], np.nan), slots - slots[0]
    values[places] = plain.values[span]
    columns, centres, scales = _standardised(series, span, np.isnan(plain.values[span]))
    on_slots = np.array([np.interp(np.arange(len(values)), places, each) for each in columns]).reshape(-1, len(values))
    fit = HarmonicFit(values - np.nanmean(values), [*sure, *likely], on_slots, int(slots[0]))
    kept = [
        index
        for index, period in enumerate(fit.periods)
        if period in sure or fit.weights(index)[1] > periods.least_odds
    ]
    profiles = tuple(
        each for each in map(fit.profile, kept) if each.harmonics or each.period in (options.periods or ())
    )
    effects = tuple(
        map(Effect, series.regressors, (fit.effects / scales).tolist(), [math.nan] * len(scales), centres.tolist())
    )
    if not (profiles or effects):
        return plain
    rest = plain.values - known_part(profiles, effects, series, len(plain.values))
    observations = Observations.of(rest, bool(options.detrend))
    frequencies = np.concatenate([np.empty(0), *(each.frequencies for each in profiles)])
    lines = frequencies, np.concatenate([np.empty(0), *(each.weights(observations.count) for each in profiles)])
    return Adjustment(rest, replace(observations, lines=lines if profiles else None), profiles, effects)


def _standardised(series: Aligned, span: slice, is_missing: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """The regressors as rows with mean 0 and variance 1 where the series has values, and those means and scales."""
    columns = np.array([each[span] for each in series.regressors.values()]).reshape(-1, len(is_missing))
    seen = columns[:, ~is_missing]
    centres, scales = seen.mean(axis=1), seen.std(axis=1)
    filled = np.array([interpolated(each) for each in columns]).reshape(columns.shape)
    return (filled - centres[:, None]) / scales[:, None], centres, scales
