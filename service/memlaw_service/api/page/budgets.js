// A plan's three budgets, in words.

import { element, paragraphs, tile } from "./dom.js";
import { onTheScale } from "./estimate-words.js";
import { counted, digits, forecastWords, percent, whole } from "./format.js";

const PLAIN_FORECASTS = ["the mean", "the last value", "the last value plus the last change"];

/** What a plan without states forecasts. */
export function withoutStates({ law, estimate }) {
  const fixedPart = estimate?.trend || estimate?.breaks.length || estimate?.seasons.length ? ", with the fitted trend, shifts or seasons," : "";
  return `Always predicting ${PLAIN_FORECASTS[law.differences ?? 0]}${fixedPart}`;
}

/** For a count of states or of past values. */
export const ofDifferences = ({ law: { differences } }) => differences && `This counts the series' differences, which take ${counted(differences, "value")} more.`;

export function budgets(plan) {
  const { tolerance, best_error: best, state, context, stability, estimate } = plan;
  const none = !state.modes && `${withoutStates(plan)} meets the tolerance.`;
  const fewer = state.modes_lower > 1 ? ` No linear recurrence with fewer than ${state.modes_lower} will do.` : "";
  const states = `The numbers that a recurrence carries from step to step. The best one found adds ${digits(state.risk)} to the error.${fewer}`;
  const window = `How far back a forecaster must read if it knows the best weights. Merely cutting off the endless weights needs ${whole(context.length_if_cut)}.`;
  const tiles = [
    tile("States", counted(state.modes, "state"), none || states, ofDifferences(plan)),
    tile("Context", counted(context.length, "past value"), none || window, ofDifferences(plan)),
    tile("Stability margin", ...margin(stability)),
  ];
  const question = `For ${forecastWords(plan)}, the best possible mean squared error is ${digits(best, 4)}.`;
  return [
    ...paragraphs(`${question} The tolerance of ${digits(tolerance)} allows ${percent(tolerance / best)} more.${onTheScale(estimate)}`),
    element("div.tiles", ...tiles.map((parts) => element("div.tile", ...parts))),
    element("p.hint", "Each budget spends the whole tolerance on its own. The kernel is the recurrence's weights on the past, and excess risk is the mean squared error above the best possible."),
  ];
}

function margin({ max_margin: largest, margin_reached: reached, gain }) {
  const weights = `weights whose sizes sum to ${digits(gain)}`;
  if (largest.status === "infinite") return ["No limit shown", `With ${weights}, no rate of forgetting is ruled out.`];
  if (largest.status) return ["Out of reach", `With ${weights}, no rate of forgetting meets the tolerance.`];
  const loss = (each) => `${digits(-100 * Math.expm1(-each))}%`;
  const tooLarge = `How fast the state may fade. With ${weights}, more than ${loss(largest)} a step misses the tolerance`;
  if (!Number.isFinite(reached)) return [`At most ${digits(largest)}`, `${tooLarge}.`];
  return [`${digits(reached)} to ${digits(largest)}`, `${tooLarge}, and ${loss(reached)} can meet it.`];
}
