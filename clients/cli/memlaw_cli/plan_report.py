"""A plan in words: its three budgets, and how it held on the series."""

import math

from memlaw_cli import lookback_report, series_report
from memlaw_cli.files import Source
from memlaw_cli.render import Facts, console, counted, print_table, show_grid, show_kernel, text
from memlaw_client.contract.base import Infinite, Unattainable, Unresolved
from memlaw_client.contract.lookback import forecast_words
from memlaw_client.contract.plan import Check, PlanReply, StabilityBudget
from memlaw_client.contract.series import Estimate


def show_plan(plan: PlanReply, source: Source | None) -> None:
    estimate = plan.estimate
    facts = series_report.estimate_facts(estimate, source) if estimate else [("Law", plan.law.describe())]
    if plan.lead > 1:
        facts.append(("Forecast", forecast_words(plan.lead, plan.predict)))
    facts += lookback_report.look_back_facts(plan.look_back)
    best_error = plan.best_error or plan.law.variance
    share = f"{text(100 * plan.tolerance / best_error, 3)}% of the best possible error, which is {text(best_error, 4)}"
    facts.append(("Tolerance", f"{text(plan.tolerance, 4)} of extra mean squared error, {share}"))
    show_grid(facts + _trial_facts(plan) + series_report.notes(estimate))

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


def _trial_facts(plan: PlanReply) -> Facts:
    """How the plan will hold on new data, and how it held on the last values."""
    if not (estimate := plan.estimate):
        return []
    expected = [] if plan.expected_risk is None else [("Expected risk", _expected(plan, estimate))]
    return expected + ([("Check", _check(plan.check, plan.lead, estimate))] if plan.check else [])


def _expected(plan: PlanReply, estimate: Estimate) -> str:
    words = f"{text(plan.expected_risk, 3)} on new data, of which estimating the model costs"
    words += f" {text(estimate.estimation_risk, 3)}."
    if plan.values_needed and plan.values_needed > estimate.length:
        words += f" The tolerance would take at least {plan.values_needed:,} values."
    elif plan.values_needed:
        words += " These values allow the tolerance, if you plan for that much less."
    if estimate.level_risk:
        words += f" Estimating the level adds {text(estimate.level_risk, 3)}."
    return words


def _check(check: Check, lead: int, estimate: Estimate) -> str:
    names = {"last": "the last value", "ar": f"an autoregression of order {check.ar_order}"}
    rivals = " and ".join(f"{text(each.squared_error, 4)} for {names[each.forecaster]}" for each in check.rivals)
    words = (
        f"Planned without the last {check.held_out + lead - 1:,} values, the kernel's mean squared error on them was"
    )
    words += f" {text(check.squared_error, 4)}, beside {rivals}."
    if check.winner is None:
        return f"{words} Neither is clearly better."
    words += f" So {names[check.winner]} was clearly better"
    is_taken = lead == 1 and any(each.code == "rival_won" for each in estimate.diagnostics)
    return words + (", and gives the law." if is_taken else " than that earlier plan.")
