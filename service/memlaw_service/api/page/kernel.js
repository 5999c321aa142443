// A plan's kernel as a file that says what it reads and what it gives.

import { onTheScale, SCALES } from "./estimate-words.js";
import { forecastWords } from "./format.js";

const FORMULA =
  "The output is the sum over the lags j = 1, 2, ... of a_j times the input j steps back, where j = 1 is the newest. " +
  "a_j is the sum over the modes of weight * exp(-rate * (j - 1)) * cos(frequency * (j - 1) + phase). Absent frequencies and phases are 0.";

// The other kinds say what they read in their `input`.
const OF_A_PROCESS = ["fractional", "poles", "seasonal", "seasonal_arfima"];

function reads({ law, estimate }) {
  if (!OF_A_PROCESS.includes(law.kind) && law.input !== "observations") return "The innovations: the white noise that drives the series, and not the series itself.";
  const values = estimate?.model.transform ? `The ${SCALES[estimate.model.transform]} of the series' past values` : "The series' own past values";
  const fixedPart = estimate ? "less the level, trend, shifts and seasons in `model`" : "less their mean";
  return `${values}, ${fixedPart}${["", ", and then differenced once", ", and then differenced twice"][law.differences ?? 0]}.`;
}

function gives(plan) {
  const start = ["", ", as its change from the last value", ", as its change from the line through the last two values"][plan.law.differences ?? 0];
  return `The forecast of ${forecastWords(plan)}${start}. Add back whatever was taken from the input.${onTheScale(plan.estimate)}${ofEachStep(plan)}`;
}

function ofEachStep({ lead, predict, state: { kernel } }) {
  if (predict !== "path" || lead === 1 || !kernel.rates.length) return "";
  if (!kernel.path_weights) return " `weights` is for the last step, since the weights of all steps are too many to list.";
  return ` \`path_weights\`${kernel.path_phases ? " and `path_phases` have" : " has"} a row for each step ahead, and \`weights\` is for the last.`;
}

export function kernelFile(plan) {
  const { law, lead, predict, tolerance, state, estimate, request: { horizon } } = plan;
  const kernel = { kind: "exponential", ...state.kernel };
  const formula = horizon ? `${FORMULA} Only the lags up to \`horizon\` were fitted, so end the sum there.` : FORMULA;
  return JSON.stringify({ reads: reads(plan), gives: gives(plan), formula, lead, predict, tolerance, horizon, kernel, law, model: estimate?.model }, null, 2);
}
