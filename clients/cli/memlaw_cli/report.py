"""Replies as a person reads them without the paper, or as JSON or CSV."""

import math

from memlaw_cli import matrix_report
from memlaw_cli.csv_output import print_csv
from memlaw_cli.files import Source
from memlaw_cli.options import OutputOptions
from memlaw_cli.render import Facts, console, print_table, show_grid, show_kernel, show_rows, show_tables, text, thinned
from memlaw_client.contract.base import Infinite, Reply, Unattainable
from memlaw_client.contract.describing import describe
from memlaw_client.contract.forecast import ForecastReply
from memlaw_client.contract.layers import ExportReply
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
        show_grid(_estimate_facts(reply, source) + _warnings(reply))
    elif isinstance(reply, ForecastReply):
        _show_forecast(reply, source)
    elif isinstance(reply, ExportReply):
        _show_export(reply)
    else:
        show_tables(reply)


def _warnings(estimate: Estimate | None) -> Facts:
    return [("Note", each.message) for each in (estimate.diagnostics if estimate else [])]


def _show_forecast(reply: ForecastReply, source: Source | None) -> None:
    if reply.estimate:
        show_grid(_estimate_facts(reply.estimate, source) + _warnings(reply.estimate))
    rows = [reply.rows[step - 1] for step in thinned(len(reply.rows))]
    show_rows(list(rows))
    console.print(f"lower, upper: The {text(100 * reply.level)}% interval.")
    if len(rows) < len(reply.rows):
        console.print("Pass --csv for every step.")
    if reply.forecaster:
        console.print("Pass --json and keep the output, to go on from it with --forecaster @FILE.")


def _show_export(reply: ExportReply) -> None:
    risk = f"{text(reply.risk, 4)} in {reply.precision}, and {text(reply.exact_risk, 4)} before rounding"
    show_grid([("Risk", risk), ("Step", text(reply.step)), ("Recurrence", reply.recurrence)])
    print()
    for name, values in reply.parameters.items():
        print(f"{name} = {values}")


def _show_plan(plan: PlanReply, source: Source | None) -> None:
    facts = _estimate_facts(plan.estimate, source) if plan.estimate else [("Law", describe(plan.law))]
    share = text(100 * plan.tolerance / plan.law.variance, 3)
    facts.append(("Tolerance", f"{text(plan.tolerance, 4)} of extra mean squared error, {share}% of the variance"))
    show_grid(facts + _warnings(plan.estimate))

    state, context = plan.state, plan.context
    states = f"The kernel below reaches {text(state.risk, 3)}."
    if state.modes:
        states += f" No linear recurrence with fewer than {state.modes_lower} states meets the tolerance."
    window = f"With the best weights for that window. Cutting the endless kernel needs {context.length_if_cut:,}."
    if not state.modes:
        states = window = "Always predicting the mean meets the tolerance."
    rows = [
        ("States", f"{state.modes}", states + "\n"),
        ("Context", f"{context.length:,} past values", window + "\n"),
        ("Stability margin", *_stability(plan.stability)),
    ]
    print_table(["Budget", "Needed", "Meaning"], rows, wrap=True)
    for end in plan.across_interval or []:
        console.print(
            f"If d were {end.d:.3f}, an end of its interval: {end.modes} states and {end.length:,} past values."
        )
    show_kernel(state.kernel)


def _estimate_facts(estimate: Estimate, source: Source | None) -> Facts:
    series = f"{source}: {estimate.length:,} values, mean {text(estimate.mean, 5)}"
    if estimate.missing:
        series += f", {estimate.missing:,} missing"
    if estimate.trend is not None:
        series += f", trend of {text(estimate.trend, 3)} a step removed"
    low, high = estimate.interval
    memory = (
        f"d = {estimate.d:.3f}, standard error {text(estimate.standard_error, 2)}, 95% interval {low:.3f} to {high:.3f}"
    )
    facts = [("Series", series), ("Memory", f"{memory} (0 is none, and from 0.5 the series is not stationary)")]
    for cycle in estimate.cycles:
        strength = f"d = {cycle.d:.3f}, standard error {text(cycle.standard_error, 2)}"
        facts.append(("Cycle", f"about {text(cycle.period, 4)} steps long, with {strength}"))
    for wave in estimate.waves:
        facts.append(("Fixed wave", f"{text(wave.period, 4)} steps long, with amplitude {text(wave.amplitude, 3)}"))
    return [*facts, ("Law", describe(estimate.law))]


def _stability(budget: StabilityBudget) -> tuple[str, str]:
    own = ""
    if not isinstance(budget.kernel_margin, Infinite):
        own = f" The kernel's own margin is {text(budget.kernel_margin, 3)}."
    gain = f"gain {text(budget.gain, 3)}"
    if isinstance(budget.max_margin, Unattainable):
        return "out of reach", f"No margin meets the tolerance at {gain}. Raise --gain.{own}"
    if isinstance(budget.max_margin, Infinite):
        return "no limit shown", f"The floor rules no margin out at {gain}.{own}"
    who = "A recurrence" if budget.applies_to == "any_recurrence" else "A linear recurrence"
    loss = text(-100 * math.expm1(-budget.max_margin), 3)
    return (
        f"at most {text(budget.max_margin, 3)}",
        f"{who} with {gain} whose whole state fades by more than {loss}% a step misses the tolerance.{own}",
    )
