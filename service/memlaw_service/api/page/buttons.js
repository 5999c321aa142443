// What a user takes away. A button that is pressed straight after an edit waits for the answer to it.

import { asCommand, asCurl, asPython } from "./calls.js";
import { isWorking, view } from "./derived.js";
import { byId, enable, onPress, save, write } from "./dom.js";
import { forecastCsv } from "./forecast-words.js";
import { kernelFile } from "./kernel.js";
import { lawPlan } from "./law.js";
import { fitting, forecast, seriesPlan } from "./series.js";
import { hasKey } from "./service.js";
import { state } from "./state.js";
import { sweep } from "./sweep.js";
import { table } from "./table.js";

const plan = () => (state.from === "law" ? lawPlan : seriesPlan);

// The last snippet, which is shown only as long as its plan is the present one.
let copied = null;

function button(id, source, action) {
  onPress(id, async () => {
    const value = await source().settled();
    if (value) action(value);
  });
  view(() => enable(id, ["working", "done"].includes(source().status)));
}

async function copy(found, text) {
  // The clipboard is there only over HTTPS or on this machine.
  const isDone = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  copied = { found, text, words: isDone ? "Copied." : "It is selected below. Copy it from there." };
  showStatus();
  if (!isDone) getSelection().selectAllChildren(byId("snippet"));
}

function showStatus() {
  if (copied?.found !== plan().value) copied = null;
  byId("snippet").hidden = !copied;
  write("snippet", copied?.text ?? "");
  write("status", copied?.words ?? (plan().status !== "none" && isWorking(sweep) ? "Working…" : ""));
}

button("save-forecast", () => forecast, (found) => save(`${table.value.file.replace(/\.\w+$/, "")}-forecast.csv`, forecastCsv(found)));
button("save-kernel", plan, (found) => save("kernel.json", kernelFile(found)));
button("copy-command", plan, (found) => copy(found, asCommand(found, table.value, fitting.value)));
button("copy-curl", plan, (found) => copy(found, asCurl(found, hasKey())));
button("copy-python", plan, (found) => copy(found, asPython(found)));
view(showStatus);
