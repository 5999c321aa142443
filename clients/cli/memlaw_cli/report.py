"""Replies as a person reads them without the paper, or as JSON or CSV."""

from memlaw_cli import matrix_report, plan_report, series_report
from memlaw_cli.csv_output import print_csv
from memlaw_cli.files import Source
from memlaw_cli.options import OutputOptions
from memlaw_cli.render import console, show_grid, show_rows, show_tables, text, thinned
from memlaw_client.contract.base import Reply
from memlaw_client.contract.forecast import BacktestReply, ForecastReply
from memlaw_client.contract.multivariate import FitReply, MatrixForecastReply, MatrixSimulateReply
from memlaw_client.contract.plan import PlanReply
from memlaw_client.contract.series import DifferenceReply, Estimate, SimulateReply


def show(reply: Reply, source: Source | None, output: OutputOptions) -> None:
    names = source.columns if source else []
    if output.json:
        print(reply.model_dump_json(exclude_none=True, indent=2))
    elif output.csv or isinstance(reply, DifferenceReply | SimulateReply | MatrixSimulateReply):
        print_csv(reply, names)
    elif isinstance(reply, FitReply):
        matrix_report.show_fit(reply, names)
    elif isinstance(reply, MatrixForecastReply):
        matrix_report.show_forecast(reply, names)
    elif isinstance(reply, PlanReply):
        plan_report.show_plan(reply, source)
    elif isinstance(reply, Estimate):
        series_report.show_estimate(reply, source)
    elif isinstance(reply, ForecastReply):
        _show_forecast(reply, source)
    elif isinstance(reply, BacktestReply):
        show_tables(reply)
        show_grid(series_report.outlier_facts(reply.outliers))
    else:
        show_tables(reply)


def _show_forecast(reply: ForecastReply, source: Source | None) -> None:
    if reply.estimate:
        show_grid(series_report.estimate_facts(reply.estimate, source) + series_report.notes(reply.estimate))
    rows = [reply.rows[step - 1] for step in thinned(len(reply.rows))]
    show_rows(list(rows))
    console.print(f"lower, upper: The {text(100 * reply.level)}% interval.")
    if len(rows) < len(reply.rows):
        console.print("Pass --csv for every step.")
    if reply.forecaster:
        console.print("Pass --json and keep the output, to go on from it with --forecaster @FILE.")
