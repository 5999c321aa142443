// Keeps the plan and its picture in step with the fields.

import { Refusal, byId, clearErrors, digits, latestOnly, numberIn, showError, write } from "./dom.js";
import { currentMemory, fieldOf, forgetColumns, showFields } from "./memory.js";
import { drawing, moveMarks, narrow, place } from "./pictures.js";
import { ask, call, canCall, needsKey, useKey } from "./service.js";
import { resumeSweep, setUpSweeps } from "./sweep.js";
import { asCurl, asPython, describePlan } from "./words.js";

// The memory is null until it is read from the fields again. `drawn` is the one in the picture.
let memory = null;
let plan = null;
let drawn = null;
let edits = 0;
let planning = null;

const variance = () => memory?.law.variance ?? 1;

/** The numbers fade until those of the fields arrive. */
function replan() {
  byId("plan").setAttribute("aria-busy", "true");
  planning = fetchPlan();
}

/** A button may be pressed straight after an edit, and must not act on the plan before it. */
async function currentPlan() {
  await planning;
  return plan;
}

const fetchPlan = latestOnly(async (isOutdated) => {
  if (!canCall()) return;
  const edit = edits;
  const slow = setTimeout(() => write("waiting", "Working…"), 300);
  clearErrors("law-form");
  clearErrors("tolerance-form");
  try {
    if (!memory && !(await readMemory(() => edit !== edits))) return show(null);
    const tolerance = numberIn("tolerance");
    if (!tolerance) throw new Refusal("Give a number above 0.", "tolerance");
    const reply = await ask("plan", { law: memory.law, tolerance }, isOutdated);
    if (edit === edits) show(reply);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (isOutdated()) return;
    show(null);
    showError(error.field === "tolerance" ? "tolerance" : fieldOf(error), error.message);
  } finally {
    clearTimeout(slow);
    write("waiting", "");
    if (!isOutdated()) byId("plan").removeAttribute("aria-busy");
  }
});

/** A file brings its own tolerance. For a law, the share of the variance stays. */
async function readMemory(isOutdated) {
  const found = await currentMemory(isOutdated);
  if (!found || isOutdated()) return false;
  const share = byId("tolerance").valueAsNumber / Number(byId("tolerance").dataset.variance ?? 1);
  memory = found;
  if (variance() > 0) {
    const tolerance = found.tolerance ?? Number((share * variance()).toPrecision(12));
    Object.assign(byId("tolerance"), { value: tolerance }).dataset.variance = variance();
    moveSlider();
  }
  return true;
}

function show(reply) {
  plan = reply;
  byId("plan").hidden = !reply;
  byId("snippet").hidden = true;
  write("copied", "");
  if (!reply) return;
  describePlan(reply, memory?.estimate);
  if (drawn !== memory || !markPlan()) redraw();
}

const markPlan = () =>
  moveMarks("plan-picture", plan.tolerance, {
    states: { states: plan.state.modes },
    context: { context: plan.context.length },
    stability: { reached: plan.stability.margin_reached, limit: plan.stability.max_margin },
  });

const redraw = latestOnly(async () => {
  const [shown, edit, stacked] = [memory, edits, narrow.matches];
  if (!plan || !shown || (drawn === shown && markPlan())) return;
  byId("plan-picture").classList.add("stale");
  try {
    const request = { law: plan.law, tolerance: plan.tolerance, title: shown.title, ...drawing() };
    const svg = await call("plots/plan", request, () => edit !== edits);
    if (edit !== edits || stacked !== narrow.matches) return;
    place("plan-picture", svg);
    drawn = plan && shown;
    if (plan) markPlan();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (edit !== edits) return;
    place("plan-picture", (drawn = null));
    write("picture-error", error.message);
  }
});

function moveSlider() {
  const share = byId("tolerance").valueAsNumber / variance();
  const words = share > 0 ? `${digits(100 * share)}% of the innovations' variance` : "";
  if (share > 0) byId("slider").value = Math.log10(share);
  byId("slider").setAttribute("aria-valuetext", words);
  write("share", words);
}

function changeMemory() {
  edits += 1;
  memory = null;
  byId("estimate").hidden = true;
  replan();
}

async function copy(text) {
  write("snippet", text);
  byId("snippet").hidden = false;
  // The clipboard is there only over HTTPS or on this machine.
  const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  if (!copied) getSelection().selectAllChildren(byId("snippet"));
  write("copied", copied ? "Copied." : "Selected below: press Ctrl+C.");
}

byId("law-form").onchange = ({ target }) => {
  if (target.id === "kind") showFields();
  if (["file", "decimal"].includes(target.id)) forgetColumns();
  changeMemory();
};
byId("slider").oninput = () => {
  byId("tolerance").value = digits(variance() * 10 ** byId("slider").valueAsNumber);
  moveSlider();
  replan();
};
byId("tolerance").onchange = () => {
  moveSlider();
  replan();
};
byId("law-form").onsubmit = byId("tolerance-form").onsubmit = (event) => event.preventDefault();
byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  clearErrors("key-form");
  useKey(byId("key").value.trim());
  byId("key-form").hidden = true;
  byId("kind").focus();
  start();
};

document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  byId("kind").value = "file";
  byId("file").files = event.dataTransfer.files;
  showFields();
  forgetColumns();
  changeMemory();
};
narrow.onchange = () => {
  drawn = null;
  redraw();
};

function withPlan(id, action) {
  byId(id).onclick = async () => (await currentPlan()) && action();
}

withPlan("download", () => {
  const kernel = JSON.stringify({ kind: "exponential", ...plan.state.kernel }, null, 2);
  const href = URL.createObjectURL(new Blob([kernel], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "kernel.json" }).click();
  URL.revokeObjectURL(href);
});
withPlan("copy-curl", () => copy(asCurl({ law: plan.law, tolerance: plan.tolerance }, needsKey)));
withPlan("copy-python", () => copy(asPython(plan)));

function start() {
  changeMemory();
  resumeSweep();
}

showFields();
moveSlider();
setUpSweeps(async () => (await currentPlan())?.law);
if (canCall()) {
  byId("key-form").hidden = true;
  start();
} else {
  byId("key").focus();
}
