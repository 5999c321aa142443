// The open file. The state holds only its digest, so after a reload it must be chosen again.

import { Derived, view } from "./derived.js";
import { byId, enable, onPress, save, write } from "./dom.js";
import { example } from "./example.js";
import { Refusal } from "./problems.js";
import { DEFAULTS, state, update } from "./state.js";

const LARGEST = 2 ** 25;
const SETTINGS = [...document.querySelectorAll("#question details [name]")].map(({ name }) => name);

let chosen = null;

const isAbsent = () => !["", "example", chosen?.digest].includes(state.file);

export const hasFile = () => state.file !== "" && !isAbsent();

export const file = new Derived(
  () => state.from === "table" && hasFile() && { chosen: state.file === "example" ? null : chosen },
  ({ chosen }, signal) => {
    if (chosen?.fault) throw new Refusal(chosen.fault, "file");
    return chosen ?? example(signal);
  },
);

/** FNV-1a. The browser's own digests are there only over HTTPS. */
function digestOf(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16);
}

/** A file's settings go with it: only the same contents find them again. */
function open(digest, more = {}) {
  const reset = digest === state.file ? [] : ["column", "member", ...SETTINGS];
  update({ from: "table", file: digest, ...Object.fromEntries(reset.map((name) => [name, DEFAULTS[name]])), ...more });
}

let newest = null;

async function choose(picked) {
  newest = picked;
  const text = picked.size > LARGEST ? null : await picked.text().catch(() => null);
  if (newest !== picked) return;
  const fault = picked.size > LARGEST ? "It is above 32 MiB. Cut it down, or use the memlaw command." : "It cannot be read. Choose it again.";
  chosen = { name: picked.name, text, digest: digestOf(text ?? ""), fault: text === null && fault };
  open(chosen.digest);
}

onPress("file", () => byId("picker").click());
byId("picker").onchange = ({ target }) => {
  if (target.files.length) choose(target.files[0]);
  // Otherwise the same file, edited and chosen again, would be no change.
  target.value = "";
};
onPress("example", () => {
  if (state.file === "example") save(file.value.name, file.value.text);
  else open("example", state.lead === DEFAULTS.lead ? { lead: "14", predict: "path" } : {});
});

document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop" && event.dataTransfer.files.length) choose(event.dataTransfer.files[0]);
};

function words() {
  if (state.file === "example") return ["A simulated example", "2,000 daily values with a weekly pattern and long memory, d\u00a0=\u00a00.35."];
  if (isAbsent()) return ["Choose the file again", "The address keeps your settings, but never the file. They apply again once you choose the same one."];
  if (hasFile()) return [chosen.name, "Drop another file anywhere on the page to replace it."];
  return ["Drop a CSV file here", "It needs a column of numbers, and may have dates. Only this service gets it."];
}

view(() => {
  const [name, hint] = words();
  write("file-name", name);
  write("file-hint", hint);
  byId("file").classList.toggle("primary", !hasFile());
  write("example", state.file === "example" ? "Download the example" : "Try a simulated example");
  enable("example", state.file !== "example" || Boolean(file.value));
  const changed = SETTINGS.filter((each) => state[each] !== DEFAULTS[each]).length;
  write("settings-count", changed ? ` (${changed} changed)` : "");
});
