"""Default forecasts of real seasonal series, out of sample, beside the usual rivals. MEMLAW_DATA names their folder."""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from statsforecast.models import MSTL, AutoETS

import memlaw

DATA = Path(os.environ.get("MEMLAW_DATA", Path(__file__).parents[2] / "shared" / "data"))

_FITTED, _FIRST_TARGET, _END = 8640, 11_520, 14_400
# From the README of VEWOXIC/FITS.
_FITS = {96: 0.375, 192: 0.407, 336: 0.430, 720: 0.427}


def dated(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / name, index_col=0, parse_dates=True)


def run(seed: int) -> None:
    warnings.simplefilter("ignore")
    _transformer()
    _competition()
    river, load = dated("durance_flow.csv")["value"], dated("victoria_load.csv")
    _beside_rivals("Durance, log", np.log(river), [365.25], 2200, 180, range(2200, len(river) - 180, 37))
    gas = dated("co2_monthly.csv")["value"]
    _beside_rivals("CO2", gas, [12], len(gas), 60, range(300, len(gas) - 59, 17))
    for window, horizon, stride in ((1344, 24, 311), (1344, 168, 311), (8640, 168, 701)):
        origins = range(window, len(load) - horizon, stride)
        _beside_rivals("Victoria", load["demand"], [24, 168], window, horizon, origins, load[["temperature"]])
    shares = [
        memlaw.forecast(series=river[:end], horizon=365, transform=transform).mean.max() / river[:end].max()
        for end in range(800, len(river), 37)
        for transform in (None, "log")
    ]
    print(
        f"  Durance: the largest mean up to a year ahead is {max(shares):.2f} of the record, in {len(shares)} forecasts"
    )


def _transformer() -> None:
    """One fit for each column, and then a forecast from every seventh origin, which passes through all hours."""
    table = dated("ETTh1.csv")[:_END]
    table = (table - table[:_FITTED].mean()) / table[:_FITTED].std(ddof=0)
    errors: dict[int, list[float]] = {lead: [] for lead in _FITS}
    for _, column in table.items():
        model, values = memlaw.estimate_memory(column[:_FITTED]).model, column.to_numpy()
        for origin in range(_FIRST_TARGET, _END - min(_FITS) + 1, 7):
            found = memlaw.forecast(model, values[:origin], max(_FITS)).mean
            for lead in (lead for lead in _FITS if origin + lead <= _END):
                errors[lead].append(np.mean((found[:lead] - values[origin : origin + lead]) ** 2))
    scores = {lead: np.mean(each) for lead, each in errors.items()}
    leads = ", ".join(f"{score:.4f} at {lead} (FITS {_FITS[lead]:.3f})" for lead, score in scores.items())
    print(f"  ETTh1: {leads}; mean {np.mean(list(scores.values())):.4f}")


def _competition() -> None:
    table = pd.read_csv(DATA / "m4_hourly.csv")
    groups = table.groupby("unique_id", sort=False)
    found = memlaw.forecast(series=groups.head(-48), horizon=48).groupby("unique_id")["mean"]
    ratios = []
    for name, values in groups["y"]:
        past, future = np.split(values.to_numpy(), [-48])
        forecasts = found.get_group(name).to_numpy(), np.tile(past[-24:], 2)
        ratios.append(np.abs(forecasts - future).mean(axis=1) / np.abs(past[24:] - past[:-24]).mean())
    ours, naive = np.mean(ratios, axis=0)
    print(f"  M4, {len(ratios)} hourly series: MASE {ours:.3f}, seasonal naive {naive:.3f}, ratio {ours / naive:.3f}")


def _harmonics_with_ar(values: np.ndarray, periods: list[float], horizon: int) -> np.ndarray:
    angles = np.outer(np.arange(len(values) + horizon), [2 * np.pi * k / each for each in periods for k in (1, 2, 3)])
    table = np.column_stack([np.ones(len(angles)), np.cos(angles), np.sin(angles)])
    fixed = table @ np.linalg.lstsq(table[: len(values)], values)[0]
    rest = list(values - fixed[: len(values)])
    lags = sliding_window_view(rest, 6)
    weights = np.linalg.lstsq(lags[:, :5], lags[:, 5])[0]
    for _ in range(horizon):
        rest.append(weights @ rest[-5:])
    return (fixed + rest)[len(values) :]


def _beside_rivals(
    name: str,
    series: pd.Series,
    periods: list[float],
    window: int,
    horizon: int,
    origins: range,
    heat: pd.DataFrame | None = None,
) -> None:
    whole, errors, inside = [int(each) for each in periods], [], []
    for origin in origins:
        past, future = series[max(origin - window, 0) : origin], series.to_numpy()[origin : origin + horizon]
        values, own = past.to_numpy(), {"memlaw": memlaw.forecast(series=past, horizon=horizon)}
        if heat is not None:
            own["with temperature"] = memlaw.forecast(series=past, horizon=horizon, regressors=heat[: origin + horizon])
        forecasts = {label: each.mean for label, each in own.items()} | {
            "harmonics with AR(5)": _harmonics_with_ar(values, periods, horizon),
            "seasonal naive": np.resize(values[-whole[-1] :], horizon),
            "MSTL": MSTL(whole).forecast(values, horizon)["mean"],
            # It takes no period above 24.
            "AutoETS": AutoETS(whole[0] if whole[0] <= 24 else 1).forecast(values, horizon)["mean"],
        }
        errors.append([np.mean((each - future) ** 2) for each in forecasts.values()])
        inside.append(
            [np.mean((low < future) & (future < high)) for low, high in (each.interval() for each in own.values())]
        )
    scores = ", ".join(
        f"{label} {each:.4g}" for label, each in zip(forecasts, np.sqrt(np.mean(errors, axis=0)), strict=True)
    )
    coverage = " and ".join(f"{each:.1%}" for each in np.mean(inside, axis=0))
    print(
        f"  {name}, {horizon} steps from {window:,} values, {len(origins)} origins: RMSE {scores}; coverage {coverage}"
    )
