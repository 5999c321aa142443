"""A sweep's rows as a table."""

from memlaw_cli.render import print_table, text
from memlaw_client.contract.sweeps import SweepRow

_CONFIGURATION = ["model", "target", "width", "contraction", "start"]
_RISKS = ["trained", "excess risk", "±", "sampling", "gap", "lower", "upper", "best in class"]
_FRACTIONS = ["trained", "unexplained", "±", "population", "optimum", "floor", "slope"]

_OF_A_LAW = """\
excess risk: above the best forecast from the whole past, in the units of a plan's tolerance."""
_OF_A_SERIES = """\
excess risk: the test error less that of the fitted law's best forecast, {:.4g}. It can be negative.
The law was fitted to the training part, and the columns from gap on hold only if it is true."""
_RISKS_LEGEND = """\
±: its standard error over seeds. sampling: that from the windows, which is 0 if the risk is exact.
gap: that of the best forecast from a window. lower: no such model does better.
upper: the best linear recurrence found of this width. best in class: the best found among the row's own models."""
_FRACTIONS_LEGEND = """\
Errors are fractions of the target's variance, averaged over the trained seeds.
unexplained: on the test windows, ± its standard error over seeds. population: on all windows, exactly.
optimum: the best ssm found in the class. floor: no recurrence with these budgets does better.
slope: of the log first-chaos coefficients on the log lag, over lags 3 to 30."""


def print_sweep(rows: list[SweepRow]) -> None:
    """The paper's fractions are shown for white noise, where they are what it reports."""
    if scored := [row for row in rows if row.excess_risk or row.inputs in ("process", "series")]:
        print_table(_CONFIGURATION + _RISKS, map(_risks, scored))
        print(_OF_A_SERIES.format(scored[0].best_error) if scored[0].inputs == "series" else _OF_A_LAW)
        print(_RISKS_LEGEND)
    if white := [row for row in rows if row.inputs in ("white", None)]:
        print_table(_CONFIGURATION + _FRACTIONS, map(_fractions, white))
        print(_FRACTIONS_LEGEND)
    print()
    for row in rows:
        name = " ".join(_configuration(row)[:-1])
        if row.verdict:
            print(f"{name}: {row.verdict}")
        for run in row.runs:
            if run.error:
                print(f"{name}, seed {run.seed}: {run.status}. {run.error.detail}")


def _configuration(row: SweepRow) -> list[str]:
    trained = sum(run.status == "trained" for run in row.runs)
    return [
        row.model,
        # A control character in a name must not reach the terminal.
        row.target if row.target.isprintable() else repr(row.target),
        text(row.width),
        str(row.contraction or "-"),
        row.start,
        f"{trained}/{len(row.runs)}",
    ]


def _risks(row: SweepRow) -> list[str]:
    mean, *errors = (getattr(row.excess_risk, name, None) for name in ("mean", "standard_error", "sampling_error"))
    return [
        *_configuration(row),
        text(mean, 4),
        *(text(each, 2) for each in errors),
        *(text(each, 4) for each in (row.gap, row.lower, row.upper, row.best_in_class)),
    ]


def _fractions(row: SweepRow) -> list[str]:
    population = row.population.mean if row.population else None
    return [
        *_configuration(row),
        text(row.unexplained.mean, 4),
        text(row.unexplained.standard_error, 2),
        *(text(value, 4) for value in (population, row.optimum, row.floor, row.slope)),
    ]
