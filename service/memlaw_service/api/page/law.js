// From a memory law: its plan, and the picture of that.

import { budgets } from "./budgets.js";
import { Derived, show, view } from "./derived.js";
import { byId } from "./dom.js";
import { numberIn, numbersIn, optionalNumberIn, parsed } from "./numbers.js";
import { draw, moveMarks, narrow } from "./pictures.js";
import { Refusal } from "./problems.js";
import { ask } from "./service.js";
import { state, update } from "./state.js";

const FIELDS = { fractional: ["d", "ar", "ma"], seasonal: ["d", "period"], algebraic: ["alpha", "c"] };

function lawOf({ kind, json, ...texts }) {
  if (kind !== "json") {
    const read = (name) => (name === "ar" || name === "ma" ? numbersIn : numberIn)(texts[name], name);
    return { kind, ...Object.fromEntries(FIELDS[kind].map((name) => [name, read(name)]).filter(([, value]) => value.length !== 0)) };
  }
  try {
    return JSON.parse(json) ?? {};
  } catch (error) {
    throw new Refusal(`This is not JSON: ${error.message}`, "json");
  }
}

export const law = new Derived(() => {
  const { from, kind, json, d, ar, ma, period, alpha, c } = state;
  return from === "law" && { kind, json, d, ar, ma, period, alpha, c };
}, lawOf);

// All of a request but its tolerance, which the curves do not depend on.
const question = new Derived(
  () => ({ law, lead: state.lead, predict: state.predict, horizon: ["algebraic", "json"].includes(state.kind) ? state.horizon : "" }),
  ({ law, lead, predict, horizon }) => ({ law, lead: numberIn(lead, "lead"), predict, horizon: optionalNumberIn(horizon, "horizon") }),
);

export const lawPlan = new Derived(
  () => ({ question, tolerance: state.tolerance }),
  async ({ question, tolerance }, signal) => {
    const request = { ...question, tolerance: numberIn(tolerance, "tolerance") };
    const reply = await ask("plan", request, signal);
    return { ...reply, request: { ...request, law: reply.law } };
  },
);

const picture = new Derived(
  () => ({ question, plan: lawPlan, stacked: narrow.matches }),
  ({ question, plan, stacked }, signal) => {
    const { inputs, value: svg } = picture.last ?? {};
    const isReused = svg && inputs.question === question && inputs.stacked === stacked && moveMarks(svg, plan);
    return isReused ? svg : draw("plan", { ...plan.request, stacked }, signal);
  },
);

show("budgets", lawPlan, budgets);
show("plan-picture", picture, (svg) => svg);

byId("slider").oninput = ({ target }) => update({ tolerance: Number((10 ** target.valueAsNumber).toPrecision(2)).toExponential() });
view(() => {
  if (parsed(state.tolerance) > 0) byId("slider").value = Math.log10(parsed(state.tolerance));
  byId("slider").setAttribute("aria-valuetext", state.tolerance);
});
