// Starting, following and cancelling a sweep. The state holds its job, and what that trains.

import { Derived, refresh, show, view } from "./derived.js";
import { byId, enable, onPress, write } from "./dom.js";
import { whole } from "./format.js";
import { law, lawPlan } from "./law.js";
import { narrow, svgOf } from "./pictures.js";
import { Refusal } from "./problems.js";
import { follow, post, refusalOf, send } from "./service.js";
import { state, update } from "./state.js";

const GRID = { widths: [2, 8, 32], contractions: [0.8, 0.99], seeds: [0, 1] };
const PRESETS = new Map([["quick", "the three laws of the quick preset"], ["paper", "the three laws of the paper"]]);
const STATUSES = { queued: "Queued", running: "Running", succeeded: "Finished", failed: "Failed", canceled: "Canceled" };

// The last press of Start, with the fields at that time and its request, and the last report of a job.
let pressed = null;
let reported = null;

const nameOf = ({ kind, ...fields }) => [kind, ...Object.entries(fields).map(([name, value]) => `${name} = ${JSON.stringify(value)}`)].join(", ");

function besideTheField({ message, code }) {
  throw new Refusal(code === "job_not_found" ? "The service no longer has this sweep, or it belongs to another key. Start it again." : message, "sweep");
}

const starting = new Derived(
  () => state.from === "law" && pressed?.sweep === state.sweep && pressed.law === law.value && { pressed },
  async ({ pressed: { request, trained } }, signal) => {
    const { text } = await post("sweeps", request, signal).catch(besideTheField);
    update({ job: JSON.parse(text).id, trained });
  },
);

export const sweep = new Derived(
  () => state.from === "law" && state.job && { id: state.job },
  async ({ id }, signal) => {
    const job = await follow(id, signal, (job) => showProgress((reported = job))).catch(besideTheField);
    return job.error ? besideTheField(refusalOf(job.error)) : job;
  },
);

const picture = new Derived(
  () => sweep.value?.progress.completed && { job: sweep, stacked: narrow.matches },
  async ({ job, stacked }, signal) => svgOf((await send(`jobs/${job.id}/plot?format=svg&stacked=${stacked}`, { signal }).catch(besideTheField)).text),
);

function showProgress() {
  const { status, progress, waiting_for: lacking } = reported?.id === state.job ? reported : {};
  const { completed = 0, failed = 0, total = 1 } = progress ?? {};
  Object.assign(byId("progress"), { max: total, value: completed + failed });
  const details = (failed ? `, ${whole(failed)} failed` : "") + (lacking ? `. It waits for: ${lacking}` : "");
  write("sweep-status", status ? `${STATUSES[status]}: ${whole(completed)} of ${whole(total)} runs trained${details}` : "");
}

onPress("start", async () => {
  const fields = { law: await law.settled(), sweep: state.sweep };
  if (PRESETS.has(fields.sweep)) pressed = { ...fields, request: { preset: fields.sweep }, trained: fields.sweep };
  else if (fields.law) pressed = { ...fields, request: { targets: [{ law: fields.law, name: nameOf(fields.law).slice(0, 100) }], ...GRID }, trained: nameOf(fields.law) };
  refresh();
});
onPress("cancel", () => send(`jobs/${encodeURIComponent(state.job)}/cancel`, { method: "POST" }).catch(() => "Following the job reports what became of it."));

show("sweep-picture", picture, (svg) => svg);
view(() => {
  const hasLaw = PRESETS.has(state.sweep) || (law.status !== "failed" && !lawPlan.error?.field?.startsWith("law"));
  enable("start", hasLaw && starting.status !== "working" && sweep.status !== "working");
  enable("cancel", sweep.status === "working");
  byId("training").hidden = !["working", "done"].includes(sweep.status);
  write("trained", `Trained on: ${PRESETS.get(state.trained) ?? state.trained}`);
  byId("other-law").hidden = PRESETS.has(state.trained) || (law.status === "done" && nameOf(law.value) === state.trained);
  byId("sweep-caption").hidden = !picture.value;
  showProgress();
});
