// A forecast as a short table, and as a file.

import { element, grid } from "./dom.js";
import { counted, digits, timeAt, whole } from "./format.js";

const MOST_ROWS = 14;
const COLUMNS = ["step", "time", "mean", "median", "lower", "upper", "standard_error"];

export function forecastTable({ rows, level }, { table: { series } }) {
  const isCut = rows.length > MOST_ROWS;
  const shown = isCut ? [...rows.slice(0, 8), rows.at(-1)] : rows;
  const times = "time" in rows[0] && shown.map(({ time }) => time ?? "");
  // Enough decimals for three digits of the narrowest interval.
  const decimals = 2 - Math.floor(Math.log10(rows[0].upper - rows[0].lower));
  const places = { minimumFractionDigits: Math.max(decimals, 0), maximumFractionDigits: Math.max(decimals, 0) };
  const number = (value) => (decimals < 7 && Math.abs(value) < 1e12 ? value.toLocaleString("en", places) : digits(value, 4));
  const cells = shown.map(({ step, mean, lower, upper }, index) => [times ? timeAt(times, index) : whole(step), ...[mean, lower, upper].map(number)]);
  if (isCut) cells.splice(-1, 0, ["…", "", "", ""]);
  const rest = isCut ? ` The download has all ${whole(rows.length)} steps.` : "";
  const mean = rows.reduce((sum, row) => sum + row.mean, 0) / rows.length;
  const ofAll = rows.length > 1 && Number.isFinite(mean) ? ` The mean of the forecasts is ${number(mean)}.` : "";
  const unseen = series.length - 1 - series.findLastIndex((value) => value !== null);
  const start = unseen ? ` It starts after the ${counted(unseen, "empty cell")} at the table's end.` : "";
  return [
    grid([times ? "Time" : "Step", "Forecast", "Low", "High"], cells),
    element("p.hint", `Each value should fall between low and high with a probability of ${100 * level}%.${start}${ofAll}${rest}`),
  ];
}

/** It holds only numbers and the service's own dates, and none of a user's text that a spreadsheet could run. */
export function forecastCsv({ rows }) {
  const columns = COLUMNS.filter((name) => name in rows[0]);
  const cell = (value) => (value?.status === "infinite" ? "inf" : value?.status ? value.at_most : (value ?? ""));
  return [columns, ...rows.map((row) => columns.map((name) => cell(row[name])))].map((cells) => `${cells.join(",")}\n`).join("");
}
