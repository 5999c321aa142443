// Calls to the service that served the page.

import { Refusal, byId, showError } from "./dom.js";

export const needsKey = !byId("key-form").hidden;

let key = sessionStorage.getItem("key");

export const canCall = () => !needsKey || key !== null;

export function useKey(given) {
  key = given;
  sessionStorage.setItem("key", given);
}

export async function send(path, { method = "GET", body, wait } = {}) {
  const headers = {};
  if (needsKey) headers.Authorization = `Bearer ${key}`;
  if (body) headers["Content-Type"] = "application/json";
  if (wait) headers.Prefer = `wait=${wait}`;
  const response = await fetch(`v1/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Refusal("The service does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ cause: `The service answered ${response.status}.`, remedy: "" }));
  if (response.status === 401) {
    sessionStorage.removeItem("key");
    byId("key-form").hidden = false;
    showError("key", "The service does not know this key.");
    throw new Refusal("The key above is needed first.");
  }
  throw new Refusal(`${problem.cause} ${problem.remedy}`, problem.field);
}

export const hasEnded = (job) => !["queued", "running"].includes(job.status);

/** The text of an operation's reply. If it runs as a job, this waits, and deletes the job afterwards. */
export async function call(name, body, isOutdated = () => false) {
  const response = await send(name, { method: "POST", body });
  if (response.status !== 202) return response.text();
  let job = await response.json();
  try {
    while (!hasEnded(job)) {
      if (isOutdated()) throw new Refusal("");
      job = await (await send(`jobs/${job.id}`, { wait: 1 })).json();
    }
    return await (await send(`jobs/${job.id}/${name.startsWith("plots/") ? "plot" : "result"}`)).text();
  } finally {
    await send(`jobs/${job.id}`, { method: "DELETE" });
  }
}

export const ask = async (...request) => JSON.parse(await call(...request));
