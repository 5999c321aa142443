// A plan in plain words, and as the calls that would repeat it.

import { digits, whole, write } from "./dom.js";

const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

const PLAIN_FORECASTS = ["the mean", "the last value", "the last value plus the last change"];

/** `estimate` is there if the law was fitted to a file. */
export function describePlan({ law, tolerance, state, context, stability }, estimate) {
  const fixedPart = estimate?.trend || estimate?.breaks.length || estimate?.waves.length ? ", with the fitted trend, breaks or seasons," : "";
  const none = `Always predicting ${PLAIN_FORECASTS[law.differences ?? 0]}${fixedPart} meets the tolerance.`;
  const risk = state.risk.status ? `less than ${digits(state.risk.at_most)}` : digits(state.risk);
  const proviso = estimate ? " That is for the fitted law." : "";
  const found = state.modes ? `Their kernel adds ${risk}. No linear recurrence with fewer than ${state.modes_lower} will do.` : none;
  write("states", counted(state.modes, "state"));
  write("states-words", found + proviso + (estimate ? onNewData(state.risk.at_most ?? state.risk, tolerance, estimate) : ""));
  write("context", counted(context.length, "past value"));
  write("context-words", state.modes ? `With the best weights for that window. Merely cutting the endless kernel needs ${whole(context.length_if_cut)}.` : none);
  const [figure, words] = describeMargin(stability);
  write("margin", figure);
  write("margin-words", words + proviso);
}

function onNewData(risk, tolerance, { estimation_risk: cost, length }) {
  const more = cost > tolerance ? ` The tolerance would take at least ${whole(Math.ceil((length * cost) / tolerance))} values.` : "";
  return ` On new data, expect ${digits(risk + cost)}.${more}`;
}

function describeMargin({ max_margin: margin, margin_reached: reached, gain }) {
  if (margin.status === "infinite") return ["no limit shown", `The floor rules no margin out at gain ${digits(gain)}.`];
  if (margin.status) return ["out of reach", `No margin meets the tolerance at gain ${digits(gain)}.`];
  const loss = (each) => digits(-100 * Math.expm1(-each));
  const tooLarge = `A recurrence with gain ${digits(gain)} whose state fades by more than ${loss(margin)}% a step misses the tolerance.`;
  if (!Number.isFinite(reached)) return [`at most ${digits(margin)}`, tooLarge];
  return [`${digits(reached)} to ${digits(margin)}`, `${tooLarge} One that fades by ${loss(reached)}% can meet it.`];
}

const serviceUrl = () => new URL(".", location).href.replace(/\/$/, "");

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The key stays out of both: they read it from the environment. */
export function asCurl(request, needsKey) {
  const key = needsKey ? ` -H "Authorization: Bearer $MEMLAW_API_KEY"` : "";
  return `curl ${shellQuoted(`${serviceUrl()}/v1/plan`)} -H 'Content-Type: application/json'${key} \\\n  -d ${shellQuoted(JSON.stringify(request))}`;
}

/** A law that the service returned holds only numbers, lists and fixed words, so its JSON is Python too. */
export function asPython({ law, tolerance }) {
  return [
    "from memlaw_client import Client",
    "",
    `plan = Client(${JSON.stringify(serviceUrl())}).plan(${JSON.stringify(law)}, tolerance=${tolerance})`,
    "print(plan.state.modes, plan.context.length, plan.stability.margin_reached, plan.stability.max_margin)",
  ].join("\n");
}
