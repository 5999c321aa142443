"""The look-back window of a learned linear model, in words."""

from collections.abc import Mapping
from typing import Any

from memlaw_cli.render import Facts, console, counted, print_table, text
from memlaw_client.contract.base import Reply
from memlaw_client.contract.lookback import LookBack, WindowError
from memlaw_client.contract.plan import PlanReply
from memlaw_frames.windows import common_window, relative_errors

_CLEAR = 2.0  # standard errors


def look_back_facts(found: LookBack | None) -> Facts:
    if not found:
        return []
    own, best = _own(found), _best_held_out(found)
    words = f"{counted(found.length, 'past value')}, for a linear model that is learned from {found.values:,} values."
    words += f" Its predicted mean squared error is {text(own.predicted, 4)}."
    if found.shortest < found.longest:
        words += f" Windows from {found.shortest:,} to {found.longest:,} are about as good."
    if not (best and best.held_out and own.held_out):
        return [("Look-back", words)]
    tried = f"Fitted without the last quarter, that window's error there was {text(own.held_out, 4)}"
    if best is own:
        return [("Look-back", words), ("", f"{tried}, the least of all that were tried.")]
    tried += f", and the least of any was {text(best.held_out, 4)}, for {best.window:,}."
    if best.standard_error is None:
        verdict = "At this lead, that quarter is too short to tell them apart."
    elif own.held_out - best.held_out > _CLEAR * best.standard_error:
        verdict = "That is more than two standard errors better, so try it too."
    else:
        verdict = "That is a tie."
    return [("Look-back", words), ("", f"{tried} {verdict}")]


def look_backs_of(answers: Mapping[Any, Reply]) -> dict[Any, LookBack]:
    return {name: each.look_back for name, each in answers.items() if isinstance(each, PlanReply) and each.look_back}


def show_look_backs(panel: Mapping[Any, LookBack]) -> None:
    rows = []
    for name, found in panel.items():
        own, best = _own(found), _best_held_out(found)
        least = f"{text(best.held_out, 4)} for {best.window:,}" if best else "-"
        near = f"{found.shortest:,} to {found.longest:,}"
        rows.append((str(name), text(found.length), near, text(own.predicted, 4), text(own.held_out, 4), least))
    print_table(["Series", "Look-back", "About as good", "Predicted error", "Held out", "Least held out"], rows)
    common = common_window(panel)
    excess = relative_errors(panel.values())[common] - 1
    words = (
        f"One look-back window for all: {counted(common, 'past value')}, if each series learns its own linear model."
    )
    words += f" The predicted errors are then {excess:.1%} above each series' own best, on average."
    if held_out := relative_errors(panel.values(), "held_out"):
        words += f" On the last quarters, {min(held_out, key=held_out.__getitem__):,} did best."
    console.print(words)


def _own(found: LookBack) -> WindowError:
    return next(row for row in found.rows if row.window == found.length)


def _best_held_out(found: LookBack) -> WindowError | None:
    return min((row for row in found.rows if row.held_out), key=lambda row: row.held_out or 0, default=None)
