"""Frames and panels, in the library."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import memlaw

DAYS = pd.date_range("2021-01-01", periods=200)
WIDE = pd.DataFrame(
    np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=0) + 50 * np.arange(3), DAYS, ["a", "b", "c"]
)
LONG = WIDE.rename_axis("ds").reset_index().melt("ds", var_name="unique_id", value_name="y")
EXPECTED = {name: memlaw.forecast(series=WIDE[name].to_numpy(), horizon=3).mean for name in WIDE}

ONE = {
    "a series": WIDE["a"],
    "newest first": WIDE["a"][::-1],
    "shuffled": WIDE["a"].sample(frac=1, random_state=0),
    "a falling range": WIDE["a"].reset_index(drop=True)[::-1],
    "dates as text": WIDE["a"].set_axis(DAYS.strftime("%Y-%m-%d"))[::-1],
    "nullable": WIDE["a"].astype("Float64"),
    "polars": pl.Series(WIDE["a"].to_numpy()),
    "a column of an array": WIDE[["a"]].to_numpy(),
}
FRAMES = {
    "one column": WIDE[["a"]][::-1],
    "a column of dates": WIDE[["a"]].rename_axis("when").reset_index()[::-1],
    "sorted, with its old index": WIDE[["a"]][::-1].rename_axis("when").reset_index().sort_values("when"),
    "periods": WIDE[["a"]].to_period("D"),
    "polars": pl.DataFrame({"when": DAYS.date.tolist()[::-1], "a": WIDE["a"].to_numpy()[::-1]}),
}
PANELS = {
    "long": LONG,
    "long and shuffled": LONG.sample(frac=1, random_state=0),
    "wide": WIDE[::-1],
    "a MultiIndex": LONG.set_index(["unique_id", "ds"]),
    "an unnamed MultiIndex with the time first": LONG.set_index(["ds", "unique_id"]).rename_axis([None, None]),
    "categories": LONG.astype({"unique_id": "category"}),
    "polars": pl.from_pandas(LONG),
    "named columns": memlaw.panel(
        LONG.set_axis(["when", "shop", "sold"], axis=1).assign(price=1.0), id="shop", time="when", value="sold"
    ),
}


@pytest.mark.parametrize("name", ONE)
def test_a_series_in_any_order_gives_the_same_forecast(name):
    assert memlaw.forecast(series=ONE[name], horizon=3).mean == pytest.approx(EXPECTED["a"])


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_gives_a_dated_frame_of_its_kind(name):
    found = memlaw.forecast(series=FRAMES[name], horizon=3)
    times = found["when"] if "when" in found.columns else found.index
    assert type(found) is type(FRAMES[name]) and list(found["mean"]) == pytest.approx(EXPECTED["a"])
    assert [str(each)[:10] for each in times] == ["2021-07-20", "2021-07-21", "2021-07-22"]


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_gives_an_answer_for_each_series(name):
    estimates = memlaw.estimate_memory(PANELS[name])
    assert sorted(estimates) == ["a", "b", "c"] and not estimates.errors
    for model in (None, estimates):
        found = memlaw.forecast(model, PANELS[name], 3)
        assert sorted(found["mean"]) == pytest.approx(sorted(np.concatenate(list(EXPECTED.values()))))


def test_a_bad_series_fails_alone():
    table = pd.concat([LONG, LONG[:5].assign(unique_id="short"), LONG[:50].assign(unique_id="twice", ds=DAYS[0])])
    for found in (
        memlaw.estimate_memory(table),
        memlaw.plan(series=table),
        memlaw.backtest(table, [1], refit_every=100),
    ):
        assert list(found) == ["a", "b", "c"] and list(found.errors) == ["short", "twice"]
        with pytest.raises(memlaw.InputError, match="only 5 values"):
            found["short"]
    rows = memlaw.forecast(series=table, horizon=2)
    assert (
        list(rows.columns[:3]) == ["unique_id", "ds", "step"]
        and rows["error"].notna().tolist() == [False] * 6 + [True] * 2
    )


def test_a_bad_series_of_a_file_fails_alone(tmp_path):
    (tmp_path / "long.csv").write_text(LONG.to_csv(index=False).replace(str(LONG["y"][450]), "oops"))
    LONG.set_index(["unique_id", "ds"]).to_parquet(tmp_path / "long.parquet")
    found = memlaw.forecast(series=memlaw.read_panel(tmp_path / "long.csv"), horizon=3)
    assert found["b"].mean == pytest.approx(EXPECTED["b"]) and "Line 452" in str(found.errors["c"])
    assert list(memlaw.read_panel(tmp_path / "long.parquet")) == ["a", "b", "c"]


def test_regressors_come_as_columns_or_are_matched_by_their_times():
    heat = pd.Series(np.random.default_rng(1).normal(size=203), pd.date_range("2021-01-01", periods=203), name="heat")
    load = WIDE["a"] + 5 * heat
    expected = memlaw.forecast(series=load.to_numpy()[:200], horizon=3, regressors={"heat": heat.to_numpy()}).mean
    assert expected - 5 * heat.to_numpy()[200:] == pytest.approx(EXPECTED["a"], abs=1)
    for regressors in (heat, heat.to_frame()[::-1], {"heat": heat}):
        assert memlaw.forecast(series=load.dropna()[::-1], horizon=3, regressors=regressors).mean == pytest.approx(
            expected
        )
    table = pd.DataFrame({"load": load, "heat": heat})
    assert list(memlaw.forecast(series=table, horizon=3, regressors=["heat"])["mean"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LONG.rename(columns={"y": "sold"}).assign(price=1.0), "No one column"),
        (LONG.rename(columns={"unique_id": "shop"}), "repeated"),
        (WIDE[["a"]].reset_index(names="opened").assign(closed=DAYS), "Several columns hold dates"),
        (pd.Series(["x"] * 30), "Not all are numbers"),
    ],
)
def test_what_a_frame_leaves_open_is_refused(table, message):
    with pytest.raises(memlaw.InputError, match=message):
        memlaw.estimate_memory(table)
