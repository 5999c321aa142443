// The window and the states that a series needs, and how they did on its last values, in words.

import { ofDifferences, withoutStates } from "./budgets.js";
import { element, grid, paragraphs, tile } from "./dom.js";
import { onTheScale } from "./estimate-words.js";
import { counted, digits, forecastWords, percent, whole } from "./format.js";

// In standard errors.
const CLEAR = 2;

export function lookBack(plan) {
  const title = "Window to use";
  if (!plan.look_back) return tile(title, "No answer", "These values are too few or too regular to learn a forecast so far ahead.");
  const { length, shortest, longest } = plan.look_back;
  const near = shortest < longest && `Windows from ${whole(shortest)} to ${whole(longest)} are about as good.`;
  return tile(title, counted(length, "past value"), `The best look-back for a linear model that learns ${forecastWords(plan)} from this table.${onTheScale(plan.estimate)}`, near);
}

export function states(plan) {
  const { state, tolerance, best_error: best, across_interval: ends = [] } = plan;
  const forecaster = state.modes ? "In place of a window, a recurrence carries so many numbers from step to step. With its weights, the kernel, it" : withoutStates(plan);
  const meaning = `${forecaster} comes within ${percent(tolerance / best)} of the best possible error, if the fit is right. That much is the tolerance.`;
  // An end can be absent, and the count need not grow with d, so each end is named.
  const others = ends.filter(({ modes }) => modes !== state.modes).map(({ d, modes }) => `${counted(modes, "state")} at ${d.toFixed(3)}`);
  const range = others.length && `Within the interval of d, it would take ${others.join(" and ")}.`;
  return tile("States to use", counted(state.modes, "state"), meaning, ofDifferences(plan), range);
}

export function held(plan) {
  return [...check(plan), ...paragraphs(windowCheck(plan.look_back), onNewData(plan), onTheScale(plan.estimate))];
}

function check({ check, lead, predict, estimate }) {
  if (!check) {
    const needed = Math.max(80, 36 * lead);
    const cause = estimate.length < needed ? `That takes ${whole(needed)} values at this distance, and there are ${whole(estimate.length)}.` : "Too few of the last values can be scored, or the earlier ones allow no plan.";
    return paragraphs(`The states could not be checked. ${cause}`);
  }
  const names = { last: "Repeating the last value", ar: `A plain autoregression on ${counted(check.ar_order, "value")}` };
  const verdict = ({ forecaster, difference, standard_error: error }) => {
    const isClear = forecaster === check.winner || Math.abs(difference) > CLEAR * error;
    return isClear ? `${percent(Math.abs(difference) / check.squared_error)} ${difference > 0 ? "worse" : "better"}` : "a tie";
  };
  const rows = [["The planned recurrence", check.squared_error, ""], ...check.rivals.map((each) => [names[each.forecaster], each.squared_error, verdict(each)])];
  const largest = Math.max(...rows.map(([, error]) => error));
  const withBar = (name, error) => {
    const bar = element("span.bar");
    bar.style.width = `${(100 * error) / largest}%`;
    return element("div", name, bar);
  };
  const outcome = check.winner ? `${names[check.winner]} did clearly better than the plan, so try that too.` : "No simple rival did clearly better than the plan.";
  return [
    element("p", element("b", outcome), ` The plan was made again without the end of your series. It then forecast ${forecastWords({ lead, predict })} from ${whole(check.held_out)} points in that unseen part.`),
    grid(["Forecaster", "Mean squared error", "Beside the plan"], rows.map(([name, error, words]) => [withBar(name, error), digits(error, 4), words])),
    element("p.hint", "A tie is a difference that chance could explain: one within two standard errors."),
  ];
}

function windowCheck(found) {
  const own = found?.rows.find(({ window }) => window === found.length);
  if (!own?.held_out) return "";
  const best = found.rows.reduce((least, row) => (row.held_out < least.held_out ? row : least), own);
  const tried = `A linear model with the window of ${whole(own.window)} was also trained without the last quarter. Its error there was ${digits(own.held_out, 4)}`;
  if (best === own) return `${tried}, the least of all windows that were tried.`;
  const isClear = own.held_out - best.held_out > CLEAR * best.standard_error;
  const verdict = isClear ? "That is clearly better, so try it too." : best.standard_error ? "That is a tie." : "That quarter is too short to tell them apart.";
  return `${tried}, and the least of any window was ${digits(best.held_out, 4)}, for ${whole(best.window)}. ${verdict}`;
}

function onNewData({ expected_risk: risk, best_error: best, values_needed: needed, estimate }) {
  if (!risk) return "";
  const more = needed > estimate.length ? ` To meet the tolerance there would take at least ${whole(needed)} values.` : "";
  return `On new values, expect the recurrence's error to lie ${percent(risk / best)} above the best possible, with the cost of estimating its model.${more}`;
}
