// Calls to the service that served the page. A call outlasts a lost connection, and waits for a key if it needs one.

import { byId, write } from "./dom.js";
import { Refusal } from "./problems.js";

const LONGEST_POLL = 20_000;
const PASSING = ["busy", "store_unavailable"];

let key = sessionStorage.getItem("key");
let keyGiven = null;
// The calls that find no service, and the jobs that nobody else knows of.
const stalled = new Set();
const ownJobs = new Set();

export const hasKey = () => key !== null;

function askForKey(words = "") {
  return (keyGiven ??= new Promise((resolve) => {
    byId("key-form").hidden = false;
    byId("key-error").className = "error";
    write("key-error", words);
    byId("key").focus();
    byId("key-form").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("key", (key = byId("key").value.trim()));
      byId("key").value = "";
      byId("key-form").hidden = true;
      document.querySelector("[name=from]:checked").focus();
      keyGiven = null;
      resolve();
    };
  }));
}

/** The server shows the form if it has keys. */
export function askForKeyIfNeeded() {
  if (!byId("key-form").hidden && !hasKey()) askForKey();
  else byId("key-form").hidden = true;
}

async function attempt(path, { method = "GET", body, headers, keepalive }) {
  const all = { ...headers, ...(body && { "Content-Type": "application/json" }), ...(key && { Authorization: `Bearer ${key}` }) };
  // A connection can go silent without closing.
  const signal = headers?.Prefer && AbortSignal.timeout(LONGEST_POLL);
  const response = await fetch(`v1/${path}`, { method, body, headers: all, keepalive, signal });
  const text = await response.text();
  const problem = response.headers.get("Content-Type")?.includes("problem+json") && JSON.parse(text);
  return { status: response.status, text, problem };
}

/** The `signal` ends the retries but not a call in flight, since its reply may name a job that must be deleted. */
export async function send(path, options = {}) {
  try {
    for (;;) {
      await keyGiven;
      options.signal?.throwIfAborted();
      const sentKey = key;
      const { status, text, problem } = await attempt(path, options).catch(() => ({}));
      if (status < 300) return { status, text };
      if (status === 401) {
        if (key === sentKey) askForKey(hasKey() ? "The service does not know the last key." : "");
      } else if (problem ? PASSING.includes(problem.code) : !status || status >= 502) {
        stalled.add(options);
        byId("offline").hidden = false;
        await new Promise((resolve) => setTimeout(resolve, 1000));
      } else {
        throw problem ? refusalOf(problem) : new Refusal(`The service answered with the status ${status}.`);
      }
    }
  } finally {
    stalled.delete(options);
    byId("offline").hidden = !stalled.size;
  }
}

export const refusalOf = ({ cause, remedy, field, code }) => new Refusal(`${cause} ${remedy}`, field, code);

/** The same idempotency key goes with each retry, so that a lost reply leaves no second job. */
export function post(path, request, signal) {
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  return send(path, { method: "POST", body: JSON.stringify(request), headers, signal });
}

/** The job once it has ended. `report` gets it each time that it is fetched. */
export async function follow(id, signal, report = () => {}) {
  for (let wait = 0; ; wait = 1) {
    const job = JSON.parse((await send(`jobs/${encodeURIComponent(id)}`, { headers: { Prefer: `wait=${wait}` }, signal })).text);
    signal.throwIfAborted();
    report(job);
    if (!["queued", "running"].includes(job.status)) return job;
  }
}

const forget = (id) => send(`jobs/${id}`, { method: "DELETE", keepalive: true }).then(() => ownJobs.delete(id), () => ownJobs.delete(id));

/** The text of an operation's reply. If it runs as a job, this waits, and deletes the job afterwards. */
export async function call(name, request, signal) {
  const { status, text } = await post(name, request, signal);
  if (status !== 202) return text;
  const { id } = JSON.parse(text);
  ownJobs.add(id);
  try {
    await follow(id, signal, ({ waiting_for: lacking }) => write("waiting", lacking ? `The service waits for: ${lacking}` : ""));
    return (await send(`jobs/${id}/${name.startsWith("plots/") ? "plot" : "result?limit=10000"}`, { signal })).text;
  } finally {
    write("waiting", "");
    forget(id);
  }
}

export const ask = async (...request) => JSON.parse(await call(...request));

addEventListener("pagehide", ({ persisted }) => persisted || ownJobs.forEach(forget));
