"""Times as people have them: the step, the gaps, and the times that come next."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import memlaw
import memlaw.multivariate
from memlaw.tables.calendar import placed

INDEXES = {
    "hours": pd.date_range("2021-01-05 07:00", periods=400, freq="h"),
    "quarter hours": pd.date_range("2021-01-05", periods=400, freq="15min"),
    "milliseconds": pd.date_range("2021-01-05", periods=400, freq="250ms"),
    "days": pd.date_range("1965-12-30", periods=400),
    "weeks": pd.date_range("2021-01-01", periods=400, freq="W"),
    "four weeks": pd.date_range("2021-01-01", periods=400, freq="28D"),
    "weekdays": pd.bdate_range("2021-01-06", periods=400),
    "a few weekdays": pd.bdate_range("2021-01-06", periods=42),
    "Sunday to Thursday": pd.bdate_range("2021-01-06", periods=400, freq="C", weekmask="Sun Mon Tue Wed Thu"),
    "three days a week": pd.bdate_range("2021-01-06", periods=400, freq="C", weekmask="Mon Wed Fri"),
    "office hours": pd.date_range("2021-01-06 09:00", periods=400, freq="bh"),
    "a few office hours": pd.date_range("2021-01-06 09:00", periods=110, freq="bh"),
    **{
        name: pd.date_range("1850-01-01", periods=100, freq=name)
        for name in ("MS", "ME", "BME", "BMS", "QE", "YS", "YE")
    },
    "the middle of a month": pd.date_range("1990-01-01", periods=100, freq="MS") + pd.Timedelta(days=14),
    "days in a time zone": pd.date_range("2021-01-01", periods=400, tz="America/New_York"),
    "hours across a change of clocks": pd.date_range("2021-03-20", periods=6000, freq="h", tz="Europe/Berlin"),
    "the same without their zone": pd.date_range("2021-03-20", periods=6000, freq="h", tz="Europe/Berlin").tz_localize(
        None
    ),
    "half hours in Sydney": pd.date_range("2021-03-30", periods=900, freq="30min", tz="Australia/Sydney").tz_localize(
        None
    ),
}
WALK = memlaw.Model(memlaw.Fractional(0), differences=1)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", INDEXES)
def test_a_regular_calendar_has_no_gaps_and_goes_on_as_pandas_does(name, order):
    index = INDEXES[name]
    known = pd.DataFrame({"value": np.arange(len(index) - 30.0)}, index[:-30])[::order]
    assert placed(list(known.index))[1].tolist() == list(range(len(known)))[::order]
    found = memlaw.forecast(WALK, known, 30)
    assert list(found.index) == list(index[-30:]) and found["mean"].iloc[0] == pytest.approx(len(known) - 1)


@pytest.mark.parametrize("name", ["hours", "days", "weeks", "ME", "QE", "YS", "hours across a change of clocks"])
def test_an_absent_row_is_a_missing_value(name):
    kept = np.delete(np.arange(len(INDEXES[name])), [3, 40, 41, 42, 77])
    assert placed(list(INDEXES[name][kept]))[1].tolist() == kept.tolist()


def test_holidays_are_no_gaps_but_keep_their_place_in_the_week():
    days = pd.bdate_range("2019-01-01", periods=700)
    kept = np.delete(np.arange(700), [5, 60, 61, 130, 300, 301, 302, 480, 650])
    values = np.random.default_rng(0).normal(size=700) + 6 * (days.day_of_week == 0)
    estimate = memlaw.estimate_memory(values[kept], times=days[kept])
    assert (estimate.missing, estimate.length, [each.period for each in estimate.seasons]) == (0, len(kept), [5])
    found = memlaw.forecast(estimate.model, values[kept], 10)
    assert [each.weekday() == 0 for each in found.times] == (found.mean > 3).tolist()
    # A month without rows is no holiday.
    kept = np.delete(np.arange(700), range(200, 222))
    assert memlaw.estimate_memory(values[kept], times=days[kept]).missing == 22


def test_a_clock_that_skips_an_hour_and_never_repeats_one_has_a_gap():
    hours = INDEXES["the same without their zone"].drop_duplicates()
    assert placed(hours.to_numpy())[1].max() == len(hours)


def test_jitter_and_rounded_years_keep_their_step():
    rng = np.random.default_rng(0)
    kept = np.delete(np.arange(500), [7, 8, 300])
    stamps = np.datetime64("2024-05-01") + (60_000 * kept + rng.integers(-2000, 2000, len(kept))).astype("m8[ms]")
    assert placed(stamps)[1].tolist() == placed((1958.208 + kept / 12).round(3))[1].tolist() == kept.tolist()


@pytest.mark.parametrize(
    ("times", "following"),
    [
        ([20240129, 20240130, 20240131, 20240201], date(2024, 2, 2)),
        ([202310, 202311, 202312, 202401], date(2024, 2, 1)),
        (["2023Q2", "2023Q3", "2023Q4", "2024Q1"], date(2024, 4, 1)),
        (["2023-10", "2023-11", "2023-12", "2024-01"], date(2024, 2, 1)),
        (["29.01.2024", "30.01.2024", "31.01.2024", "01.02.2024"], date(2024, 2, 2)),
        (["2024-01-01T22:00+05:30", "2024-01-01T23:00+05:30"], datetime.fromisoformat("2024-01-02T00:00+05:30")),
        (np.arange("2024-01", "2024-05", dtype="M8[M]"), date(2024, 5, 1)),
        (pd.period_range("2024-01", periods=4, freq="M"), date(2024, 5, 1)),
        (pl.date_range(date(2024, 1, 1), date(2024, 1, 4), eager=True), date(2024, 1, 5)),
        (range(0, 20, 5), 20),
    ],
)
def test_each_form_of_times_says_what_follows(times, following):
    assert memlaw.forecast(WALK, np.arange(len(times)) ** 2.0, times=times).times == [following]


def test_uneven_times_set_the_order_and_are_named():
    rng = np.random.default_rng(0)
    values, times, order = rng.normal(size=300).cumsum(), rng.exponential(size=300).cumsum(), rng.permutation(300)
    estimate = memlaw.estimate_memory(values[order], times=times[order])
    assert estimate.law == memlaw.estimate_memory(values).law and estimate.diagnostics[-1].code == "uneven_times"
    assert memlaw.forecast(estimate.model, values[order], times=times[order]).times is None
    weeks = [100 * year + week for year in range(2001, 2007) for week in range(1, 53)][:300]
    assert memlaw.estimate_memory(values, times=weeks).missing == 0


@pytest.mark.parametrize(
    ("times", "field"),
    [
        (["2024-01-01", "2024-01-02", "2024-01-02", "2024-01-03"], "times[2]"),
        (["2024-01-01", "2024-01-02", None, "2024-01-04"], "times[2]"),
        (np.array(["2024-01-01", "NaT", "2024-01-03", "2024-01-04"], "M8[s]"), "times[1]"),
        (["2024-01-01T00:00Z", "2024-01-02", "2024-01-03", "2024-01-04"], "times[1]"),
        (["01/01/2024", "02/01/2024", "03/01/2024", "04/01/2024"], "times"),
        (["soon", "later", "much later", "never"], "times"),
        ([1, 2, 3], "times"),
    ],
)
def test_bad_times_are_refused_by_name(times, field):
    with pytest.raises(memlaw.InputError) as refusal:
        memlaw.forecast(WALK, [1.0, 2.0, 4.0, 3.0], times=times)
    assert refusal.value.field == field


def test_positions_are_rows_of_the_series_as_it_was_given():
    values = np.random.default_rng(1).normal(size=1000) + 5 * (np.arange(1000) >= 600)
    values[70] = -9999
    series = pd.Series(values, pd.date_range("2020-01-01", periods=1000)).drop(pd.to_datetime(["2020-01-09"]))[::-1]
    estimate = memlaw.estimate_memory(series)
    assert [series.iloc[each.position] for each in (*estimate.outliers, *estimate.breaks)] == [-9999, values[600]]
    assert np.isnan(estimate.residuals(series)[estimate.outliers[0].position]) and estimate.missing == 1
    with pytest.raises(memlaw.InputError, match=rf"series\[{998 - 69}\]"):
        memlaw.estimate_memory(series.where(series < -100, 1 + series.abs()), transform="log")


def test_absent_rows_of_a_file_give_what_na_gives(data_file, tmp_path):
    lines, absent = data_file("co2_monthly.csv").read_text().splitlines(), {50, 51, 200, 333, 400}
    (tmp_path / "absent.csv").write_text("\n".join(line for at, line in enumerate(lines) if at not in absent))
    (tmp_path / "na.csv").write_text(
        "\n".join(line[:11] + "NA" if at in absent else line for at, line in enumerate(lines))
    )
    first, second = (tmp_path / name for name in ("absent.csv", "na.csv"))
    assert np.array_equal(memlaw.read_series(first), memlaw.read_series(second), equal_nan=True)
    found = [memlaw.estimate_memory(memlaw.read_panel(each)["value"]) for each in (first, second)]
    assert found[0].model == found[1].model and found[0].missing == 5


def test_what_takes_no_times_still_heeds_a_falling_index():
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0) % 3, pd.date_range("2020", periods=300)
    )
    fits = [memlaw.multivariate.fit(each, 1).memory.matrices for each in (table, table[::-1])]
    assert np.array_equal(*fits)
    with pytest.raises(memlaw.InputError, match="Sort it"):
        memlaw.difference(table[0][::-1], 0.4)
