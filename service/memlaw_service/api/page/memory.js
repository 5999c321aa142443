// The law: from its fields, or estimated from a file.

import { Refusal, byId, digits, numberIn, whole, write } from "./dom.js";
import { drawing, place } from "./pictures.js";
import { ask, call } from "./service.js";

const LARGEST_FILE = 2 ** 25;

export function showFields() {
  for (const field of document.querySelectorAll("[data-kinds]")) {
    field.hidden = !field.dataset.kinds.split(" ").includes(byId("kind").value);
  }
  byId("estimate").hidden = true;
}

export function forgetColumns() {
  byId("column").replaceChildren();
  byId("column").disabled = true;
}

/** The field beside which a refusal about the law belongs. */
export function fieldOf(refusal) {
  const name = (refusal.field ?? "").replace(/^law\./, "").replace(/[.[].*/, "");
  if (byId(`${name}-error`)?.closest("[data-kinds]")?.hidden === false) return name;
  return ["json", "file"].includes(byId("kind").value) ? byId("kind").value : "kind";
}

/** The law, with a title and a tolerance if it comes from a file. It is null while something must still be chosen. */
export async function currentMemory(isOutdated) {
  const kind = byId("kind").value;
  return kind === "file" ? fromFile(isOutdated) : { law: LAWS[kind]() };
}

const LAWS = {
  fractional: () => ({ kind: "fractional", d: strength(), ...terms("ar"), ...terms("ma") }),
  seasonal: () => ({ kind: "seasonal", d: strength(), period: numberIn("period") }),
  algebraic: () => ({ kind: "algebraic", alpha: numberIn("alpha"), c: numberIn("c") }),
  json() {
    try {
      return JSON.parse(byId("json").value) ?? {};
    } catch (error) {
      throw new Refusal(`This is not JSON: ${error.message}`, "json");
    }
  },
};

function strength() {
  if (Math.abs(numberIn("d")) === 0.5) throw new Refusal("The ends of the range are not stationary.", "d");
  return numberIn("d");
}

function terms(id) {
  const values = byId(id).value.replaceAll("−", "-").split(/,?\s+|,$/).filter(Boolean).map(Number);
  if (!values.every(Number.isFinite)) throw new Refusal("Give numbers with decimal points, parted by spaces.", id);
  return values.length ? { [id]: values } : {};
}

async function fromFile(isOutdated) {
  const [file] = byId("file").files;
  const table = file && (await readTable(file, isOutdated));
  if (!table) return null;
  const request = { series: table.series, times: table.times, transform: byId("log").checked ? "log" : null, detrend: byId("detrend").checked || null };
  const { law, tolerance, estimate, context } = await ask("plan", request, isOutdated);
  const title = [...`${file.name}, column ${table.name}`].slice(0, 300).join("");
  const [low, high] = estimate.interval.map((end) => end.toFixed(3));
  const memory = `d = ${estimate.d.toFixed(3)}, with a 95% interval from ${low} to ${high}`;
  const cycles = estimate.cycles.map((cycle) => ` It has a cycle of about ${digits(cycle.period)} steps.`).join("");
  write("estimate-words", `${VERDICTS[estimate.memory]} ${title}: ${whole(estimate.length)} values give ${memory}.${cycles}`);
  const learned = context.length_if_learned ? [`A linear model that learns the next value from this file does best with a window of ${whole(context.length_if_learned)}.`] : [];
  const notes = [...findings(estimate), ...learned].map((textContent) => Object.assign(document.createElement("li"), { textContent }));
  byId("estimate-notes").replaceChildren(...notes);
  place("estimate-picture", await call("plots/estimate", { ...request, ...drawing(), title }, isOutdated));
  byId("estimate").hidden = isOutdated();
  return { law, tolerance, title, estimate };
}

const VERDICTS = {
  long: "The memory is long.",
  short: "The memory is short.",
  integrated: "The series walks, and its steps have short memory.",
  undecided: "These values cannot tell which kind of memory it is.",
};

function findings({ seasons, outliers, breaks, trend, diagnostics }) {
  const named = outliers.slice(0, 10).map(({ position, value }) => `number ${whole(position + 1)} (${value})`);
  return [
    ...seasons.map(({ period, lag }) => `There is a season of ${digits(period)} steps${lag ? ", which wanders" : ""}.`),
    ...(named.length ? [`${whole(outliers.length)} left out as errors: ${named.join(", ")}.`] : []),
    ...breaks.map(({ position, size }) => `The level shifts by ${digits(size)} from value number ${whole(position + 1)} on.`),
    ...(trend ? [`There is a trend of ${digits(trend)} a step.`] : []),
    ...diagnostics.map(({ message }) => message),
  ];
}

async function readTable(file, isOutdated) {
  if (file.size > LARGEST_FILE) throw new Refusal("The file is above 32 MiB. Use the command line, or cut it.", "file");
  const column = byId("column");
  const text = await file.text().catch(() => {
    throw new Refusal("The file has changed or cannot be read. Choose it again.", "file");
  });
  const request = { text, column: column.value || null, decimal: byId("decimal").value || null };
  const table = await ask("read-table", request, isOutdated);
  if (isOutdated()) return null;
  if (table.choices) {
    column.replaceChildren(new Option("Choose one", ""), ...table.choices.map(({ name, number }) => new Option(name, `#${number}`)));
    column.disabled = false;
    throw new Refusal("Several columns hold numbers. Choose the series.", "column");
  }
  if (column.disabled) column.replaceChildren(new Option(table.name, ""));
  return table;
}
