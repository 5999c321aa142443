"""What was found in a series, in words."""

from memlaw_cli.files import Source
from memlaw_cli.render import Facts, console, counted, print_table, show_grid, text
from memlaw_client.contract.model import Effect
from memlaw_client.contract.series import Alternative, Estimate, Outlier, Season

_VERDICTS = {
    "long": "Long. The past fades like a power of its age, so each gain in accuracy needs a much longer window.",
    "short": "Short. The past fades geometrically, so a few states and a short window hold it.",
    "integrated": "Integrated. The series walks, and its steps have short memory.",
    "undecided": "Undecided. These values cannot tell which kind of memory it is.",
}
_MOST_NAMED = 10


def show_estimate(estimate: Estimate, source: Source | None) -> None:
    likelihood = [("Likelihood", f"{estimate.log_likelihood:.2f}, as a logarithm")] if estimate.log_likelihood else []
    show_grid(estimate_facts(estimate, source) + likelihood + notes(estimate))
    if len(estimate.near_best) > 1:
        rows = [(f"{each.bic_gap:.1f}", each.memory, f"{each.d:.3f}", _model(each)) for each in estimate.near_best]
        print_table(["BIC gap", "Memory", "d", "Models that fit about equally"], rows)
    if estimate.residuals:
        console.print("Pass --csv or --json for the residuals.")


def estimate_facts(estimate: Estimate, source: Source | None) -> Facts:
    series = f"{source}: {estimate.length:,} values, mean {text(estimate.mean, 5)}"
    if estimate.missing:
        series += f", {estimate.missing:,} missing"
    low, high = estimate.interval
    error = f", standard error {text(estimate.standard_error, 2)}" * (estimate.d != round(estimate.d))
    strength = f"d = {estimate.d:.3f}{error}, 95% interval {low:.3f} to {high:.3f}"
    verdict = _VERDICTS[estimate.memory]
    kinds = list(dict.fromkeys(each.memory for each in estimate.near_best if each.memory != "undecided"))
    if estimate.memory == "undecided" and len(kinds) > 1:
        verdict = f"Undecided. The best model's is {kinds[0]}, but {' or '.join(kinds[1:])} memory fits about as well."
    facts = [
        ("Memory", verdict),
        ("", f"{strength} (0 is short memory, 1 a walk, and from 0.5 the series is not stationary)"),
        ("Series", series),
        *outlier_facts(estimate.outliers),
    ]
    if estimate.trend is not None:
        facts.append(("Trend" if estimate.stationary else "Drift", f"{text(estimate.trend, 3)} a step"))
    for each in estimate.breaks:
        facts.append(("Break", f"the level shifts by {text(each.size, 3)} from value number {each.position + 1:,} on"))
    for cycle in estimate.cycles:
        strength = f"d = {cycle.d:.3f}, standard error {text(cycle.standard_error, 2)}"
        facts.append(("Cycle", f"about {text(cycle.period, 4)} steps long, with {strength}"))
    facts += [("Season", _season(each)) for each in estimate.seasons]
    facts += [("Regressor", _effect(each)) for each in estimate.regressors if each.standard_error is not None]
    return [*facts, ("Law", estimate.law.describe())]


def _season(season: Season) -> str:
    words = f"{text(season.period, 5)} steps long"
    words += f", with a fixed profile of amplitude {text(season.amplitude, 3)}" * bool(season.amplitude)
    return words + ". It wanders from one cycle to the next, as the law says." * bool(season.lag)


def _effect(effect: Effect) -> str:
    term = effect.name if effect.window == 1 else f"the mean of {effect.name} over {effect.window} steps"
    term += "" if effect.knot is None else f" above {text(effect.knot, 4)}"
    return f"{text(effect.coefficient, 4)} for each unit of {term}, standard error {text(effect.standard_error, 2)}"


def outlier_facts(outliers: list[Outlier]) -> Facts:
    named = ", ".join(f"number {each.position + 1:,} ({text(each.value)})" for each in outliers[:_MOST_NAMED])
    rest = f", and {len(outliers) - _MOST_NAMED:,} more" * (len(outliers) > _MOST_NAMED)
    return [("Outliers", f"{counted(len(outliers), 'value')} left out: {named}{rest}")] if outliers else []


def notes(estimate: Estimate | None) -> Facts:
    return [("Note", each.message) for each in (estimate.diagnostics if estimate else [])]


def _model(model: Alternative) -> str:
    ar, ma = model.orders
    is_fixed = model.d == round(model.d)
    name = f"ARIMA({ar}, {model.d:.0f}, {ma})" if is_fixed else f"ARFIMA({ar}, d, {ma})"
    extras = ["noise"] * model.noise + ["a line"] * model.trend
    extras += [counted(count, noun) for count, noun in ((model.breaks, "break"), (model.cycles, "cycle")) if count]
    return f"{name} with {' and '.join(extras)}" if extras else name
