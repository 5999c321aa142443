// Elements, and errors beside their fields. Users' text only ever becomes textContent.

export const byId = (id) => document.getElementById(id);

export function write(id, text) {
  byId(id).textContent = text;
}

/** What the user can fix, and the field that it belongs to. */
export class Refusal extends Error {
  constructor(message, field) {
    super(message);
    this.field = field;
  }
}

export function showError(id, message) {
  write(`${id}-error`, message);
  byId(id)?.setAttribute("aria-invalid", "true");
}

export function clearErrors(form) {
  for (const each of byId(form).querySelectorAll(".error")) each.textContent = "";
  for (const each of byId(form).querySelectorAll("[aria-invalid]")) each.removeAttribute("aria-invalid");
}

export function numberIn(id) {
  const input = byId(id);
  if (!input.checkValidity()) throw new Refusal(input.validationMessage, id);
  return input.valueAsNumber;
}

export const digits = (value, count = 3) => {
  const rounded = Number(value.toPrecision(count));
  return rounded !== 0 && Math.abs(rounded) < 1e-3 ? rounded.toExponential() : String(rounded);
};

export const whole = (value) => value.toLocaleString("en");

/**
 * Runs one task at a time. Calls during a run make one more run follow, and tell the current one that it is outdated.
 * Every call's promise waits for the last run.
 */
export function latestOnly(task) {
  let running = null;
  let again = false;
  async function repeat() {
    try {
      while (again) {
        again = false;
        await task(() => again);
      }
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    return (running ??= repeat());
  };
}
