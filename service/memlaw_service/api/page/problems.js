// Refusals, each beside the field that it is about.

import { errors, retry, view } from "./derived.js";
import { byId, element, onPress, write } from "./dom.js";
import { whole } from "./format.js";
import { state } from "./state.js";

/** `field` is the id of a control, or the path of a field in a request. The `code` "choice" only asks for one. */
export class Refusal extends Error {
  constructor(message, field, code) {
    super(message);
    Object.assign(this, { field: field ?? "", code });
  }
}

const CONTROLS = {
  table: { text: "file", series: "file", times: "file", id: "id-column", tolerance: "file-tolerance", horizon: "lead" },
  law: { law: "kind" },
};

const fields = [...document.querySelectorAll(".field")].map((field) => {
  const [control, hint, error] = [field.querySelector("input, select, textarea, button"), field.querySelector(".hint"), element("p")];
  Object.assign(error, { id: `${control.id}-error`, role: "alert" });
  if (hint) hint.id ||= `${control.id}-hint`;
  control.setAttribute("aria-describedby", [error.id, hint?.id].join(" "));
  field.append(error);
  return control;
});

/** The control that an error belongs beside, if one is shown, and the name of what is wrong. */
function placeOf({ field = "" }) {
  if (state.from === "law" && state.kind === "json" && field.startsWith("law")) return [byId("json"), field.replace(/^law\.?/, "") || "Law"];
  const [, name, index] = field.replace(/^law\./, "").match(/^([^.[]*)(?:\[(\d+))?/);
  const control = fields.find(({ id }) => id === (CONTROLS[state.from][name] ?? name));
  if (!control || control.closest("[hidden]")) return [null, field];
  const label = control.dataset.label ?? control.labels[0].textContent;
  return [control, index ? `${label}, entry ${whole(Number(index) + 1)}` : label];
}

/** It comes after the views that hide fields. */
export function showProblems() {
  onPress("retry", retry);
  view(() => {
    const found = errors().map((error) => {
      const [control, name] = placeOf(error);
      const isQuestion = error.code === "choice";
      return { control, isQuestion, words: name && !isQuestion ? `${name}: ${error.message}` : error.message };
    });
    for (const control of fields.filter(({ id }) => id !== "key")) {
      const own = found.find((each) => each.control === control);
      write(`${control.id}-error`, own?.words ?? "");
      byId(`${control.id}-error`).className = own?.isQuestion ? "notice" : own ? "error" : "";
      control.setAttribute("aria-invalid", Boolean(own && !own.isQuestion));
      if (own) control.closest("details")?.setAttribute("open", "");
    }
    const others = new Set(found.filter(({ control }) => !control).map(({ words }) => words));
    write("problem-words", [...others].join(" "));
    byId("problem").hidden = !others.size;
  });
}
