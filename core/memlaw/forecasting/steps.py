"""The compiled loop of a `Recurrence`."""

from memlaw.numerics.arrays import Complexes, Floats
from memlaw.numerics.compiler import compiler


@compiler(fastmath={"reassoc", "contract"})
def run_steps(
    series: Floats, weights: Complexes, leaks: Complexes, states: Complexes, levels: Floats, from_errors: bool
) -> None:
    """Turns values into errors in place, or errors into values."""
    for time in range(len(series)):
        predicted = 0.0
        for k in range(len(states)):
            predicted += (weights[k] * states[k]).real
        given = series[time]
        if from_errors or given != given:
            newest = value = predicted + (given if from_errors else 0.0)
            for order in range(len(levels) - 1, -1, -1):
                value = levels[order] = levels[order] + value
            series[time] = value if from_errors else given
        else:
            newest = given
            for order in range(len(levels)):
                newest, levels[order] = newest - levels[order], newest
            series[time] = newest - predicted
        for k in range(len(states)):
            states[k] += newest - leaks[k] * states[k]
