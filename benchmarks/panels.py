"""Fit and forecast of hourly values beside statsforecast's MSTL, and the time and memory of a growing panel."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from statsforecast.models import MSTL

import memlaw
from benchmarks.seasons import dated
from benchmarks.timing import command_memory, peak_memory, timed
from tests.processes import Service

_STRETCHES = 3
_PROGRAM = """
import time, pandas as pd, memlaw, memlaw_client
table = pd.read_csv({file!r}, parse_dates=["ds"])
forecast = {forecaster}.forecast
forecast(series=table[:700], horizon=48)
start = time.perf_counter()
assert forecast(series=table, horizon=48)["error"].isna().all()
open({file!r} + ".seconds", "w").write(str(time.perf_counter() - start))
"""


def run(seed: int) -> None:
    rng, load, transformer = np.random.default_rng(seed), dated("victoria_load.csv"), dated("ETTh1.csv")[:11_520]
    columns = {"Victoria load": load["demand"], **{f"ETTh1 {name}": transformer[name] for name in ("HUFL", "OT")}}
    memlaw.forecast(series=load["demand"][:700], horizon=48)
    for length in (1344, 8640):
        for name, column in columns.items():
            seconds = []
            for start in rng.integers(len(column) - length, size=_STRETCHES):
                series = column[start : start + length]
                rivals = (
                    lambda x=series, p=periods: MSTL(p).forecast(x.to_numpy(), 48) for periods in ([24, 168], [24])
                )
                seconds.append(
                    [timed(each, 3)[0] for each in (lambda x=series: memlaw.forecast(series=x, horizon=48), *rivals)]
                )
            ours, both, day = (1e3 * statistics.mean(each) for each in zip(*seconds, strict=True))
            rivals = f"MSTL {both:5.0f} ms, {both / ours:.1f} times as long; with the day alone {day:.0f} ms"
            print(f"  {length:,} values of {name:14} {ours:4.0f} ms; {rivals}")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        for count in (1, 100, 1000):
            _panel(count, seed, f"{folder}/panel.csv", service.url)


def _panel(count: int, seed: int, file: str, url: str) -> None:
    hours = np.arange(700)
    paths = memlaw.simulate(memlaw.SeasonalArfima(0.3, [(24, 0.2)], [0.4]), 700, count, seed=seed).values
    times = np.tile(pd.date_range("2024", periods=700, freq="h"), count)
    values = (paths + 3 * np.sin(hours * np.pi / 12)).ravel()
    pd.DataFrame({"unique_id": np.arange(count).repeat(700), "ds": times, "y": values}).to_csv(file, index=False)
    figures = []
    for name, forecaster in {"library": "memlaw", "SDK": f"memlaw_client.Client({url!r})"}.items():
        megabytes = peak_memory(_PROGRAM.format(file=file, forecaster=forecaster))
        figures.append(f"{name} {float(Path(f'{file}.seconds').read_text()):.1f} s, {megabytes} MB")
    seconds, megabytes = timed(lambda: command_memory(["forecast", file, "--horizon", "48", "--csv"]))
    print(f"  A panel of {count:,} series of 700 values: {'; '.join(figures)}; command {seconds:.1f} s, {megabytes} MB")
