"""Values, times and regressors that come apart, or in an awkward shape, still meet in the right rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import memlaw

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2021-01-01", periods=430)
HEAT = pd.Series(20 + 3 * RNG.normal(size=430), DAYS, name="heat")
LOAD = (2 * HEAT + 0.1 * RNG.normal(size=430))[:400].rename("y")
MONTHLY = 100 + 10 * np.sin(np.pi * np.arange(120) / 6) + 0.5 * np.arange(120) + 0.3 * RNG.normal(size=120)
NEXT_MONTHS = pytest.approx([160, 165.5, 169.7], abs=0.7)


def mean_of(series, **fields):
    found = memlaw.forecast(series=series, horizon=3, **fields)
    return list(found["mean"] if not isinstance(found, memlaw.Forecast) else found.mean)


def twice(heat):
    return pytest.approx(list(2 * heat[:3]), abs=0.2)


def long(tables):
    return pd.concat(tables, names=["unique_id", "ds"]).reset_index()


@pytest.mark.parametrize("names", [(1, 2), ("a", "b")])
def test_each_series_of_a_panel_gets_its_own_regressors(names):
    other = HEAT[::-1].set_axis(DAYS)
    loads = long(dict(zip(names, (LOAD, (LOAD + 2 * (other - HEAT))[:400].rename("y")), strict=True)))
    found = mean_of(loads, regressors=long(dict(zip(names, (HEAT, other), strict=True))))
    assert found[:3] == twice(HEAT[400:]) and found[3:] == twice(other[400:])


def test_a_series_that_its_regressors_miss_fails_alone():
    found = memlaw.estimate_memory({"now": LOAD, "then": LOAD.shift(-900, "D")}, regressors=HEAT)
    assert list(found) == ["now"] and "only 0 of the 400" in str(found.errors["then"])


@pytest.mark.parametrize("step", ["B", "W", "D"])
def test_the_series_sets_the_step_where_its_regressors_have_a_finer_one(step):
    fine = pd.date_range(DAYS[0], DAYS[-1], freq="6h")
    heat = HEAT.reindex(fine).fillna(pd.Series(RNG.normal(size=len(fine)), fine))
    own = pd.date_range(DAYS[0], DAYS[-1], freq=step)
    series, ahead = LOAD[own[own <= DAYS[399]]], own[own > DAYS[399]][:3]
    found = memlaw.forecast(series=series, horizon=3, regressors=heat)
    assert list(found.mean) == twice(HEAT[ahead]) and list(pd.to_datetime(found.times)) == list(ahead)
    forecaster = memlaw.Forecaster.start(memlaw.estimate_memory(series, regressors=heat).model, series, regressors=heat)
    for rows in (heat, heat[::-1], HEAT[ahead], {"heat": HEAT[ahead].to_numpy()}):
        assert list(forecaster.predict(3, regressors=rows)) == twice(HEAT[ahead])
    with pytest.raises(memlaw.InputError, match="no value for step 1"):
        forecaster.predict(3, regressors=HEAT[:400])


def test_dates_of_different_libraries_meet():
    frame = pl.DataFrame({"ds": DAYS.date[:400].tolist(), "y": LOAD.to_numpy()})
    assert mean_of(frame, regressors=HEAT) == twice(HEAT[400:])
    assert mean_of(LOAD.to_numpy(), times=DAYS[:400].to_numpy(), regressors=HEAT) == twice(HEAT[400:])


def test_a_temperature_called_t_is_no_time():
    whole = HEAT.round().astype(int).to_numpy()
    load = LOAD.to_numpy() + 2 * (whole - HEAT.to_numpy())[:400]
    assert mean_of(load, regressors=pd.DataFrame({"T": whole, "flag": np.arange(430) % 2})) == twice(whole[400:])


def test_a_code_in_a_regressor_is_a_missing_value():
    coded = HEAT.mask(DAYS[100] == DAYS, -9999)
    assert mean_of(LOAD, regressors=coded) == twice(HEAT[400:])
    with pytest.raises(memlaw.InputError, match="no value for step 2"):
        mean_of(LOAD, regressors=HEAT.mask(DAYS[401] == DAYS, -9999))


@pytest.mark.parametrize(
    ("series", "regressors", "message"),
    [
        (LOAD.reset_index(drop=True)[5:], HEAT.reset_index(drop=True), "starts at another row"),
        (LOAD.to_numpy(), HEAT[::-1], "not in order"),
        (LOAD, pd.concat([HEAT, HEAT[:1]]), "repeated"),
        (LOAD, HEAT[::90], "only 5 of the 400"),
        (LOAD, HEAT * np.nan, "regressors.heat"),
        (LOAD, HEAT.tz_localize("UTC"), "another kind"),
        (LOAD, HEAT.set_axis(DAYS.strftime("%m/%d/%Y")), "Convert it to dates"),
        (LOAD, pl.DataFrame({"ds": [None, *DAYS.date[1:]], "heat": HEAT.to_numpy()}), "times is missing"),
        (pl.DataFrame({"date": [None, *DAYS.date[1:400]], "y": LOAD.to_numpy()}), None, "missing"),
        (pd.concat([LOAD, LOAD], axis=1), None, "same name"),
        (LOAD.rename({DAYS[50]: pd.Timestamp("2041-02-20")}), None, "latest lies"),
        (pd.DataFrame({"year": np.arange(120) // 12, "month": np.arange(120) % 12, "v": MONTHLY}), None, "split over"),
        (
            LOAD.groupby([DAYS.year[:400].rename("year"), DAYS.day_of_year[:400].rename("doy")]).sum(),
            None,
            "split over",
        ),
    ],
)
def test_what_cannot_be_matched_is_refused(series, regressors, message):
    with pytest.raises(memlaw.InputError, match=message):
        mean_of(series, regressors=regressors)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"month": np.arange(120), "y": MONTHLY})[::-1].reset_index(drop=True),
        pd.DataFrame({"year": 2010 + np.arange(120) / 12, "v": MONTHLY})[::-1].reset_index(drop=True),
        pd.Series(MONTHLY, pd.to_timedelta(np.arange(120), "h"))[::-1],
        pd.Series([pd.NA, *MONTHLY[1:]]),
    ],
)
def test_other_clocks_of_a_frame(table):
    assert mean_of(table) == NEXT_MONTHS


def test_numbers_of_no_type_stay_in_a_wide_frame():
    assert list(memlaw.estimate_memory(pd.DataFrame({"a": LOAD, "b": HEAT.astype(object), "c": HEAT}))) == list("abc")


def test_absent_rows_of_a_file_are_missing_on_any_clock(tmp_path):
    steps, file = np.delete(np.arange(120), [100, 110, 111]), tmp_path / "series"
    for step in ("M", "Q", "W", "h"):
        pd.DataFrame({"v": MONTHLY}, pd.period_range("2010", periods=120, freq=step)).iloc[steps].to_parquet(file)
        assert mean_of(memlaw.read_panel(file)["v"]) == NEXT_MONTHS
    weeks = pd.date_range("2019-06-03", periods=120, freq="7D").isocalendar().iloc[steps]
    for clock in (
        {"date": DAYS[steps // 24], "time": 100 * (steps % 24)},
        {"year": 2010 + steps // 52, "week": 1 + steps % 52},
        {"year": weeks["year"], "week": weeks["week"]},
    ):
        pd.DataFrame({**clock, "v": MONTHLY[steps]}).to_csv(file, index=False)
        assert mean_of(memlaw.read_panel(file)["v"]) == NEXT_MONTHS


def test_flags_and_a_bad_cell_in_a_wide_file(tmp_path):
    table = pd.DataFrame({"a": LOAD + 9 * (HEAT > 22), "b": LOAD.astype(object), "hot": HEAT > 22})[:400]
    table.loc[DAYS[7], "b"] = "oops"
    table.to_csv(tmp_path / "wide.csv", index_label="date")
    found = memlaw.read_panel(tmp_path / "wide.csv", regressors=["hot"])
    assert found["a"].regressors["hot"] == list(1.0 * table["hot"]) and "Line 9" in found["b"].fault


@pytest.mark.parametrize("last", ["2024-03-08", "2024-04-26"])
def test_trading_hours_in_utc_follow_the_markets_clock(last):
    bars = pd.date_range("2023-09-04", "2024-04-30", freq="30min", tz="America/New_York")
    bars = bars[bars.indexer_between_time("09:30", "15:30")]
    bars = bars[bars.day_of_week < 5]
    count = np.count_nonzero(bars.date <= pd.Timestamp(last).date())
    volume = pd.Series(np.resize((np.arange(13.0) - 6) ** 2, count) + RNG.normal(size=count), bars[:count])
    found = memlaw.forecast(series=volume.tz_convert("UTC").to_frame(), horizon=3)
    assert list(found.index) == list(bars[count : count + 3]) and list(found["mean"]) == pytest.approx(
        [36, 25, 16], abs=1
    )


def test_an_undated_window_that_is_out_of_phase_is_refused():
    values = 50 + 10 * np.sin(np.pi * np.arange(900) / 12) + RNG.normal(size=900)
    model = memlaw.estimate_memory(values[:720]).model
    for window in (values[24:], values[:60], values):
        assert memlaw.forecast(model, window, 1).mean == pytest.approx(50, abs=1)
    for shift in (1, 6, 23):
        with pytest.raises(memlaw.InputError, match=f"run {shift} steps ahead"):
            memlaw.forecast(model, values[shift:], 1)
        with pytest.raises(memlaw.InputError, match="steps ahead"):
            memlaw.Forecaster.start(model, values[shift:])
