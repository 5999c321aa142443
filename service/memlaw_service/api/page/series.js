// From a series: its estimate, plan and forecast, and their pictures.

import { budgets } from "./budgets.js";
import { Derived, show, view } from "./derived.js";
import { byId, enable, onPress } from "./dom.js";
import { findings, memory, reading } from "./estimate-words.js";
import { forecastTable } from "./forecast-words.js";
import { numberIn, numbersIn, optionalNumberIn } from "./numbers.js";
import { draw, narrow } from "./pictures.js";
import { held, lookBack, states } from "./plan-words.js";
import { Refusal } from "./problems.js";
import { ask } from "./service.js";
import { state, update } from "./state.js";
import { table } from "./table.js";

const LONGEST_LEAD = 10_000;

const valuesOf = ({ series, times }) => ({ series, times });

const lead = new Derived(
  () => state.from === "table" && { text: state.lead },
  ({ text }) => {
    const steps = numberIn(text, "lead");
    if (Number.isInteger(steps) && steps >= 1 && steps <= LONGEST_LEAD) return steps;
    throw new Refusal("Give a whole number from 1 to 10,000.", "lead");
  },
);

export const fitting = new Derived(
  () => {
    const { transform, detrend, periods, cycles, outliers } = state;
    return { table, transform, detrend, periods: periods.trim().toLowerCase(), cycles, outliers };
  },
  ({ transform, detrend, periods, cycles, outliers }) => ({
    transform: transform || undefined,
    detrend: { yes: true, no: false }[detrend],
    periods: periods === "none" ? [] : periods ? numbersIn(periods, "periods") : undefined,
    cycles: cycles || undefined,
    keep_outliers: outliers === "keep" || undefined,
  }),
);

const estimate = new Derived(
  () => ({ table, fitting }),
  ({ table, fitting }, signal) => ask("estimate", { ...valuesOf(table), ...fitting }, signal),
);

export const forecast = new Derived(
  () => ({ table, estimate, horizon: lead }),
  ({ table, estimate, horizon }, signal) => ask("forecast", { ...valuesOf(table), model: estimate.model, horizon }, signal),
);

// A plan fits the series again, because only then is it checked on held-out values. Its `request` needs no series.
export const seriesPlan = new Derived(
  () => ({ table, fitting, estimate, lead, predict: state.predict, tolerance: state["file-tolerance"] }),
  async ({ table, fitting, lead, predict, tolerance }, signal) => {
    const question = { lead, predict, tolerance: optionalNumberIn(tolerance, "tolerance") };
    const reply = await ask("plan", { ...valuesOf(table), ...fitting, ...question }, signal);
    return { ...reply, question, request: { ...question, model: reply.estimate.model } };
  },
);

const titleOf = ({ name }) => [...name].slice(0, 100).join("");

const forecastPicture = new Derived(
  () => ({ table, estimate, forecast, stacked: narrow.matches }),
  ({ table, estimate, forecast, stacked }, signal) =>
    draw("forecast", { ...valuesOf(table), model: estimate.model, horizon: forecast.rows.length, title: titleOf(table), stacked }, signal),
);

const estimatePicture = new Derived(
  () => ({ table, fitting, estimate, stacked: narrow.matches }),
  ({ table, fitting, stacked }, signal) => draw("estimate", { ...valuesOf(table), ...fitting, title: titleOf(table), stacked }, signal),
);

// It is by far the slowest, so it waits until someone looks.
const planPicture = new Derived(
  () => state.more && { table, plan: seriesPlan, stacked: narrow.matches },
  ({ table, plan, stacked }, signal) => draw("plan", { ...valuesOf(table), ...plan.request, title: titleOf(table), stacked }, signal),
);

show("reading", table, reading);
show("memory", estimate, memory);
show("window", seriesPlan, lookBack);
show("states", seriesPlan, states);
show("held", seriesPlan, held);
show("forecast", forecast, forecastTable);
show("findings", estimate, findings);
show("file-budgets", seriesPlan, budgets);
show("forecast-picture", forecastPicture, (svg) => svg);
show("estimate-picture", estimatePicture, (svg) => svg);
show("file-picture", planPicture, (svg) => svg);

byId("more").addEventListener("toggle", ({ target }) => update({ more: target.open ? "open" : "" }));
onPress("explore", () => {
  const { law, tolerance } = seriesPlan.value;
  update({ from: "law", kind: "json", json: JSON.stringify(law), tolerance: String(tolerance), horizon: "" });
  byId("json").focus();
});
let wasOpen;
view(() => {
  // The browser reports a toggle late, so only a change of the state may fold it.
  if (wasOpen !== state.more) byId("more").open = Boolean((wasOpen = state.more));
  enable("explore", Boolean(seriesPlan.value));
});
