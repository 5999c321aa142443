"""A sweep's rows as a table."""

from memlaw_cli.render import print_table, text
from memlaw_client.contract.sweeps import SweepRow

_HEADERS = ["model", "target", "width", "contraction", "start", "trained"]
_HEADERS += ["unexplained", "±", "population", "optimum", "floor", "slope"]
_LEGEND = """\
Errors are fractions of the target's variance, averaged over the trained seeds.
unexplained: on the test windows, ± its standard error over seeds. population: on all windows, exactly.
optimum: the best ssm found in the class. floor: no recurrence with these budgets does better.
slope: of the log first-chaos coefficients on the log lag, over lags 3 to 30."""


def print_sweep(rows: list[SweepRow]) -> None:
    print_table(_HEADERS, map(_cells, rows))
    print(_LEGEND)
    for row in rows:
        for run in row.runs:
            if run.error:
                print(f"{' '.join(_cells(row)[:5])}, seed {run.seed}: {run.status}. {run.error.detail}")


def _cells(row: SweepRow) -> list[str]:
    trained = sum(run.status == "trained" for run in row.runs)
    population = row.population.mean if row.population else None
    return [
        row.model,
        # A control character in a name must not reach the terminal.
        row.target if row.target.isprintable() else repr(row.target),
        text(row.width),
        str(row.contraction or "-"),
        row.start,
        f"{trained}/{len(row.runs)}",
        text(row.unexplained.mean, 4),
        text(row.unexplained.standard_error, 2),
        *(text(value, 4) for value in (population, row.optimum, row.floor, row.slope)),
    ]
