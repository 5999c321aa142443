// A plan in plain words, and as the calls that would repeat it.

import { digits, whole, write } from "./dom.js";

const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export function describePlan({ state, context, stability }) {
  const none = "Always predicting the mean meets the tolerance.";
  const risk = state.risk.status ? `less than ${digits(state.risk.at_most)}` : digits(state.risk);
  write("states", counted(state.modes, "state"));
  write("states-words", state.modes ? `Their kernel adds ${risk}. No linear recurrence with fewer than ${state.modes_lower} will do.` : none);
  write("context", counted(context.length, "past value"));
  write("context-words", state.modes ? `With the best weights for that window. Merely cutting the endless kernel needs ${whole(context.length_if_cut)}.` : none);
  const [figure, words] = describeMargin(stability);
  write("margin", figure);
  write("margin-words", words);
}

function describeMargin({ max_margin: margin, gain, applies_to: scope }) {
  if (margin.status === "infinite") return ["no limit shown", `The floor rules no margin out at gain ${digits(gain)}.`];
  if (margin.status) return ["out of reach", `No margin meets the tolerance at gain ${digits(gain)}.`];
  const who = scope === "any_recurrence" ? "A recurrence" : "A linear recurrence";
  const loss = digits(-100 * Math.expm1(-margin));
  return [`at most ${digits(margin)}`, `${who} with gain ${digits(gain)} whose state fades by more than ${loss}% a step misses the tolerance.`];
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
    "print(plan.state.modes, plan.context.length, plan.stability.max_margin)",
  ].join("\n");
}
