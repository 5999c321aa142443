// A plan's kernel as a file that says what it reads and what it gives.

import { SCALES } from "./estimate-words.js";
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
  const path = plan.predict === "path" && plan.lead > 1 ? " `path_weights` has a row for each step ahead, and `weights` is the last row." : "";
  return `The forecast of ${forecastWords(plan)}${start}. Add back whatever was taken from the input.${path}`;
}

export function kernelFile(plan) {
  const { law, lead, predict, tolerance, state, estimate } = plan;
  const kernel = { kind: "exponential", ...state.kernel };
  return JSON.stringify({ reads: reads(plan), gives: gives(plan), formula: FORMULA, lead, predict, tolerance, kernel, law, model: estimate?.model }, null, 2);
}
