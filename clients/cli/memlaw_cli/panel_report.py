"""The answers for a panel, with a row for each series."""

import json
import sys
from typing import Any

from memlaw_cli.csv_output import records_of
from memlaw_cli.lookback_report import look_backs_of, show_look_backs
from memlaw_cli.options import OutputOptions
from memlaw_cli.render import console, print_table, text
from memlaw_client.contract.base import Reply
from memlaw_client.contract.forecast import BacktestReply, ForecastReply
from memlaw_client.contract.lookback import forecast_words
from memlaw_client.contract.plan import PlanReply
from memlaw_client.contract.series import Estimate
from memlaw_client.export import write_csv
from memlaw_frames import Panel

_MOST_NAMED = 20


def show_panel(answers: Panel[Reply], output: OutputOptions) -> None:
    """The failures go to standard error, and end the command with status 1 once the other answers are out."""
    errors = {name: str(error) for name, error in answers.errors.items()}
    if output.json:
        replies = {name: reply.model_dump(mode="json", exclude_none=True) for name, reply in answers.items()}
        print(json.dumps({"answers": replies, "errors": errors}, indent=2, ensure_ascii=False))
    elif output.csv:
        rows = [{"unique_id": name} | record for name, reply in answers.items() for record in records_of(reply, ())]
        write_csv(
            lambda: rows + [{"unique_id": name, "error": error} for name, error in errors.items()], [], sys.stdout
        )
    elif answers:
        summaries = [{"Series": name} | _summary(reply) for name, reply in answers.items()]
        print_table(
            list(summaries[0]),
            ([each if isinstance(each, str) else text(each, 4) for each in row.values()] for row in summaries),
        )
        if isinstance(first := next(iter(answers.values())), PlanReply):
            console.print(f"The forecast is of {forecast_words(first.lead, first.predict)}.")
        if look_backs := look_backs_of(answers):
            show_look_backs(look_backs)
        console.print("Pass --csv or --json for the whole answers.")
    for name, error in list(errors.items())[:_MOST_NAMED]:
        print(f"{name}: {error}", file=sys.stderr)
    if errors:
        sys.exit(f"{len(errors):,} of {len(answers) + len(errors):,} series failed.")


def _summary(reply: Reply) -> dict[str, Any]:
    if isinstance(reply, Estimate):
        seasons = ", ".join(text(each.period, 5) for each in reply.seasons) or "none"
        low, high = reply.interval
        return {
            "Values": reply.length,
            "Memory": reply.memory,
            "d": f"{reply.d:.3f} ({low:.3f} to {high:.3f})",
            "Seasons": seasons,
        }
    if isinstance(reply, PlanReply):
        found = _summary(reply.estimate) if reply.estimate else {}
        return found | {"Tolerance": reply.tolerance, "States": reply.state.modes, "Context": reply.context.length}
    if isinstance(reply, ForecastReply):
        first, last = reply.rows[0], reply.rows[-1]
        found = {
            "Next mean": first.mean,
            f"Mean at step {last.step}": last.mean,
            "Lower": last.lower,
            "Upper": last.upper,
        }
        return found | {"Time": "" if last.time is None else str(last.time)}
    assert isinstance(reply, BacktestReply)
    errors = {row.forecaster: row.squared_error for row in reply.rows if row.horizon == reply.rows[-1].horizon}
    names = "modes", "exact", "ar", "last", "seasonal_naive"
    return {"Horizon": reply.rows[-1].horizon} | {name: errors.get(name, "") for name in names}  # type: ignore[call-overload]
