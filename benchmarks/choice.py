"""What the default makes of series whose truth is known: its interval, its verdict, and its kernel's true risk."""

from collections import Counter

import numpy as np
from scipy import signal

from benchmarks.processes import Process
from memlaw import Forecaster, InputError, Model, Modes, estimate_memory, plan
from memlaw.outcomes import ceiling

LENGTH, REPLICATES = 2000, 200

FIXED = [
    Process(ar=0.5),
    Process(ar=0.9),
    Process(ar=0.8, ma=-0.4),
    Process(shift=1),
    Process(switch=1),
    Process(ar=0.3, switch=1.5),
    Process(garch=(0.15, 0.8)),
    Process(d=0.3),
    Process(d=0.3, ar=0.2),
    Process(d=0.3, ar=0.5),
    Process(d=0.4, ma=-0.3),
    Process(d=0.4, noise=1),
    Process(d=0.3, garch=(0.15, 0.8)),
]


def drawn(rng: np.random.Generator) -> list[Process]:
    """The same kinds, with other parameters."""

    def any_of(low: float, high: float) -> float:
        return round(rng.uniform(low, high), 3)

    def garch() -> tuple[float, float]:
        return (a := any_of(0.05, 0.2)), round(any_of(0.9, 0.98) - a, 3)

    return [
        Process(ar=any_of(0.2, 0.7)),
        Process(ar=any_of(0.8, 0.97)),
        Process(ar=any_of(0.6, 0.9), ma=any_of(-0.5, -0.2)),
        Process(shift=any_of(0.5, 3)),
        Process(switch=any_of(0.7, 2), chance=any_of(0.003, 0.01)),
        Process(ar=any_of(0.1, 0.5), switch=any_of(1, 2), chance=any_of(0.003, 0.01)),
        Process(garch=garch()),
        Process(d=any_of(0.2, 0.45)),
        Process(d=any_of(0.2, 0.4), ar=any_of(0.1, 0.3)),
        Process(d=any_of(0.2, 0.4), ar=any_of(0.4, 0.7)),
        Process(d=any_of(0.3, 0.45), ma=any_of(-0.5, -0.2)),
        Process(d=any_of(0.3, 0.45), noise=any_of(0.5, 2)),
        Process(d=any_of(0.2, 0.4), garch=garch()),
    ]


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)
    print(f"  {REPLICATES} series of {LENGTH:,} values a row. Widths are the median and the mean.")
    print("  The first ratio is the kernel's risk under the true spectrum, over expected_risk. The second is what it")
    print(f"  lost on the next {LENGTH:,} values with the estimated level, over expected_risk + level_risk.")
    for process in [*FIXED, *drawn(rng)]:
        _report(process, rng)
    series = [Process(d=0.3).draw(rng, LENGTH)[0] for _ in range(REPLICATES)]
    widths = [np.ptp(estimate_memory(each, orders=(0, 0)).interval) for each in series]
    print(f"  d 0.3 fitted as fractional noise: width {np.median(widths):.3f} {np.mean(widths):.3f}")


def _report(process: Process, rng: np.random.Generator) -> None:
    rows, verdicts, best_taps = [], Counter[str](), process.best_taps(2 * LENGTH)
    for _ in range(REPLICATES):
        path, level = process.draw(rng, LENGTH, LENGTH)
        try:
            estimate = estimate_memory(path[:LENGTH])
        except InputError:
            verdicts["REFUSED"] += 1
            continue
        # This is the plan from the series, without the three other plans that its check and its interval take.
        found, (low, high) = plan(estimate.law, estimate.default_tolerance), estimate.interval
        expected = ceiling(found.state.risk) + estimate.estimation_risk
        verdicts[estimate.memory] += 1
        forecaster = Forecaster.start(estimate.model, path[:LENGTH], found.state.kernel)
        fixed = forecaster.model.fixed_part(forecaster.coefficients, forecaster.count, LENGTH)
        errors = forecaster.recurrence.read(path[LENGTH:] - fixed)[0]
        least = signal.fftconvolve(path - level, best_taps)[LENGTH : 2 * LENGTH]
        risks = true_risk(process, estimate.model, found.state.kernel), np.mean(errors**2 - least**2)
        rows.append((low <= process.d <= high, high - low, expected, estimate.level_risk, *risks))
    covers, width, expected, for_level, risk, lost = np.mean(rows, axis=0)
    print(
        f"  {process!s:36} covers {covers:6.1%}, width {np.median(rows, axis=0)[1]:.3f} {width:.3f},",
        f"expected {expected:.1e}, ratios {risk / expected:.2f} {lost / (expected + for_level):.2f},",
        ", ".join(f"{name} {count / REPLICATES:.1%}" for name, count in sorted(verdicts.items())),
        flush=True,
    )


def true_risk(process: Process, model: Model, kernel: Modes) -> float:
    def gain(frequencies: np.ndarray) -> np.ndarray:
        z = np.exp(-1j * frequencies)[:, None]
        halves = kernel.weights / (1 - kernel.decays * z) + np.conj(kernel.weights) / (1 - np.conj(kernel.decays) * z)
        return np.abs(1 - (z * halves).sum(axis=1) / 2) ** 2 * (2 * np.sin(frequencies / 2)) ** (2 * model.differences)

    return process.excess_risk(gain)
