"""Fit and forecast of hourly values beside statsforecast's MSTL, and the time and memory of a growing panel."""

import statistics
import tempfile

import numpy as np
from statsforecast.models import MSTL

import memlaw
from benchmarks.seasons import dated
from benchmarks.timing import peak_memory, timed

_STRETCHES = 3
_PANEL = """
import time, numpy as np, pandas as pd, memlaw
hours = np.arange(700)
paths = memlaw.simulate(memlaw.SeasonalArfima(0.3, [(24, 0.2)], [0.4]), 700, {count}, seed={seed}).values
values = (paths + 3 * np.sin(hours * np.pi / 12)).ravel()
times = np.tile(pd.date_range("2024", periods=700, freq="h"), {count})
table = pd.DataFrame(dict(unique_id=np.arange({count}).repeat(700), ds=times, y=values))
memlaw.forecast(series=table[:700], horizon=48)
start = time.perf_counter()
assert memlaw.forecast(series=table, horizon=48)["error"].isna().all()
open({file!r}, "w").write(str(time.perf_counter() - start))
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
    for count in (1, 100, 300, 1000):
        with tempfile.NamedTemporaryFile("r") as file:
            megabytes = peak_memory(_PANEL.format(count=count, seed=seed, file=file.name))
            print(f"  A panel of {count:,} series of 700 values: {float(file.read()):.1f} s, {megabytes} MB")
