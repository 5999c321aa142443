"""Replies as a person reads them without the paper, or as JSON or CSV."""

import math

from memlaw_cli import lookback_report, matrix_report, series_report
from memlaw_cli.csv_output import print_csv
from memlaw_cli.files import Source
from memlaw_cli.options import OutputOptions
from memlaw_cli.render import (
    console,
    counted,
    print_table,
    show_grid,
    show_kernel,
    show_rows,
    show_tables,
    text,
    thinned,
)
from memlaw_client.contract.base import Infinite, Reply, Unattainable, Unresolved
from memlaw_client.contract.forecast import BacktestReply, ForecastReply
from memlaw_client.contract.lookback import forecast_words
from memlaw_client.contract.multivariate import FitReply, MatrixForecastReply, MatrixSimulateReply
from memlaw_client.contract.plan import PlanReply, StabilityBudget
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
        _show_plan(reply, source)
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


def _show_plan(plan: PlanReply, source: Source | None) -> None:
    estimate = plan.estimate
    facts = series_report.estimate_facts(estimate, source) if estimate else [("Law", plan.law.describe())]
    if plan.lead > 1:
        facts.append(("Forecast", forecast_words(plan.lead, plan.predict)))
    facts += lookback_report.look_back_facts(plan.look_back)
    best_error = plan.best_error or plan.law.variance
    share = f"{text(100 * plan.tolerance / best_error, 3)}% of the best possible error, which is {text(best_error, 4)}"
    facts.append(("Tolerance", f"{text(plan.tolerance, 4)} of extra mean squared error, {share}"))
    show_grid(facts + series_report.plan_facts(plan) + series_report.notes(estimate))

    state, context = plan.state, plan.context
    reached = f"{state.risk.at_most:.2g} or less" if isinstance(state.risk, Unresolved) else text(state.risk, 3)
    states = f"The kernel below reaches {reached}."
    if state.modes_lower > 1:
        states += f" No linear recurrence with fewer than {state.modes_lower} states meets the tolerance."
    window = "If the best weights for that window are known."
    window += f" Cutting the endless kernel needs {context.length_if_cut:,}."
    if not state.modes:
        states = window = f"Always predicting {_plain_forecast(plan)} meets the tolerance."
    if differences := getattr(plan.law, "differences", 0):
        window += f" Both budgets count the differences, which take {counted(differences, 'value')} more."
    rows = [
        ("States", f"{state.modes}", states + "\n"),
        ("Context", counted(context.length, "past value"), window + "\n"),
        ("Stability margin", *_stability(plan.stability)),
    ]
    print_table(["Budget", "Needed", "Meaning, for the fitted law" if estimate else "Meaning"], rows, wrap=True)
    for end in plan.across_interval or []:
        budgets = f"{counted(end.modes, 'state')} and {counted(end.length, 'past value')}"
        console.print(f"If d were {end.d:.3f}, an end of its interval: {budgets}.")
    is_path = plan.predict == "path" and plan.lead > 1
    show_kernel(state.kernel, f"Kernel for step {plan.lead:,}" if is_path else "Kernel")


def _plain_forecast(plan: PlanReply) -> str:
    """What a kernel without states forecasts."""
    differences, estimate = getattr(plan.law, "differences", 0), plan.estimate
    words = ("the mean", "the last value", "the last value plus the last change")[differences]
    if estimate and estimate.trend is not None and differences < 2:
        words = ("the trend", "the last value plus the drift")[differences]
    elif estimate and estimate.breaks and not differences:
        words = "the mean since the last break"
    return words + ", with the seasons and regressors," * bool(estimate and (estimate.seasons or estimate.regressors))


def _stability(budget: StabilityBudget) -> tuple[str, str]:
    own = ""
    if not isinstance(budget.kernel_margin, Infinite):
        own = f" The kernel's own margin is {text(budget.kernel_margin, 3)}."
    gain = f"gain {text(budget.gain, 3)}"
    if isinstance(budget.max_margin, Unattainable):
        return "out of reach", f"No margin meets the tolerance at {gain}. Raise --gain.{own}"
    if isinstance(budget.max_margin, Infinite):
        return "no limit shown", f"The floor rules no margin out at {gain}.{own}"
    loss, largest = text(-100 * math.expm1(-budget.max_margin), 3), text(budget.max_margin, 3)
    too_large = f"A recurrence with {gain} whose whole state fades by more than {loss}% a step misses the tolerance."
    if not isinstance(reached := budget.margin_reached, float):
        return f"at most {largest}", too_large + own
    enough = f"One that fades by {text(-100 * math.expm1(-reached), 3)}% can meet it."
    return f"{text(reached, 3)} to {largest}", f"{too_large} {enough}{own}"
