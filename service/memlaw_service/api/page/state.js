// The one state: the fields of the forms, which file is open and which sweep was started. The address holds all of it.

const controls = [...document.querySelectorAll("form [name]")];

function defaultOf(control) {
  if (control.options) return control.options[0]?.value ?? "";
  return control.type === "radio" ? control.form.querySelector(`[name=${control.name}][checked]`).value : control.defaultValue;
}

/** `file` is a digest of the file, and never its name or contents. `more` says whether a table's budgets are unfolded. */
export const DEFAULTS = { file: "", more: "", job: "", trained: "", ...Object.fromEntries(controls.map((each) => [each.name, defaultOf(each)])) };

// An address may have been edited by hand, and a list of choices cannot show a value that it lacks.
const CHOICES = {};
for (const { name, options, type, value } of controls) {
  if (options?.length) CHOICES[name] = [...options].map((option) => option.value);
  if (type === "radio") (CHOICES[name] ??= []).push(value);
}

// A field of one line would drop a line break, and so show 0.1 and 2 as 0.12.
const canShow = (name, value) => CHOICES[name]?.includes(value) ?? (name === "json" || !/[\r\n]/.test(value));

export const state = {};

const listeners = [];
let writing;

export const onChange = (listener) => listeners.push(listener);

export function update(changes, { isTyping = false } = {}) {
  Object.assign(state, changes);
  // Browsers limit how often the address may change, and the slider is quicker than that.
  clearTimeout(writing);
  writing = setTimeout(writeAddress, 150);
  for (const listener of listeners) listener(isTyping);
}

function writeAddress() {
  const changed = String(new URLSearchParams(Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name])));
  if (changed !== location.hash.slice(1)) history.replaceState(null, "", changed ? `#${changed}` : location.pathname);
}

export function readAddress(address) {
  const given = [...new URLSearchParams(new URL(address).hash.slice(1))];
  const valid = given.filter(([name, value]) => Object.hasOwn(DEFAULTS, name) && canShow(name, value));
  update({ ...DEFAULTS, ...Object.fromEntries(valid) });
}

export function showState() {
  for (const control of controls) {
    if (control.type === "radio") control.checked = control.value === state[control.name];
    else if (control.value !== state[control.name]) control.value = state[control.name];
  }
}

for (const control of controls) {
  const isTyping = ["text", "textarea"].includes(control.type);
  control.oninput = () => update({ [control.name]: control.value }, { isTyping });
}
// By the time of the event, a late write may have replaced the new address.
addEventListener("hashchange", ({ newURL }) => readAddress(newURL));
// A link must leave the newest address behind, for the way back.
for (const link of document.links) link.addEventListener("click", writeAddress);
