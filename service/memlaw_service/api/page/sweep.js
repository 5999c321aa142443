// Starting, following and cancelling a sweep. It outlives a reload of the page.

import { Refusal, byId, clearErrors, showError, whole, write } from "./dom.js";
import { drawing, place } from "./pictures.js";
import { canCall, hasEnded, send } from "./service.js";

let following = null;

export function setUpSweeps(currentLaw) {
  byId("sweep-form").onsubmit = (event) => {
    event.preventDefault();
    follow(async () => send("sweeps", { method: "POST", body: await request(currentLaw) }));
  };
  byId("cancel").onclick = () => send(`jobs/${following}/cancel`, { method: "POST" }).catch(report);
}

export function resumeSweep() {
  const id = sessionStorage.getItem("sweep");
  if (id && !following) follow(() => send(`jobs/${id}`));
}

async function request(currentLaw) {
  if (!canCall()) throw new Refusal("The key above is needed first.");
  if (byId("sweep").value !== "law") return { preset: byId("sweep").value };
  const law = await currentLaw();
  if (!law) throw new Refusal("Choose a memory first.");
  return { targets: [{ name: "this memory", law }], widths: [2, 8, 32], contractions: [0.8, 0.99], seeds: [0, 1] };
}

async function follow(start) {
  clearErrors("sweep-form");
  place("sweep-picture", null);
  write("sweep-status", "");
  byId("start").disabled = true;
  try {
    let job = await (await start()).json();
    sessionStorage.setItem("sweep", (following = job.id));
    for (show(job); !hasEnded(job); show(job)) job = await (await send(`jobs/${job.id}`, { wait: 1 })).json();
    if (job.error) throw new Refusal(job.error.detail);
    if (job.progress.completed) {
      place("sweep-picture", await (await send(`jobs/${job.id}/plot?${new URLSearchParams(drawing())}`)).text());
    }
  } catch (error) {
    sessionStorage.removeItem("sweep");
    report(error);
  } finally {
    following = null;
    byId("start").disabled = false;
    byId("cancel").disabled = true;
    // A disabled button drops the keyboard's focus.
    if (["cancel", "start", ""].includes(document.activeElement.id)) byId("start").focus({ preventScroll: true });
  }
}

function show({ status, progress, waiting_for: waiting }) {
  const { completed, failed, total } = progress;
  Object.assign(byId("progress"), { hidden: false, max: total, value: completed + failed });
  byId("cancel").disabled = hasEnded({ status });
  const details = (failed ? `, ${whole(failed)} failed` : "") + (waiting ? `. It waits for: ${waiting}` : "");
  write("sweep-status", `${status}: ${whole(completed)} of ${whole(total)} runs trained${details}`);
}

function report(error) {
  if (!(error instanceof Refusal)) throw error;
  showError("sweep", error.message);
}
