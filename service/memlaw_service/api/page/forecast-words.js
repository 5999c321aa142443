// A forecast as a short table, and as a file.

import { element, grid } from "./dom.js";
import { digits, when, whole } from "./format.js";

const MOST_ROWS = 8;
const COLUMNS = ["step", "time", "mean", "median", "lower", "upper", "standard_error"];

export function forecastTable({ rows, level }) {
  const count = Math.min(rows.length, MOST_ROWS);
  const shown = Array.from({ length: count }, (_, index) => rows[index && Math.round((index * (rows.length - 1)) / (count - 1))]);
  const isDated = "time" in rows[0];
  // Enough decimals for three digits of the narrowest interval.
  const decimals = 2 - Math.floor(Math.log10(rows[0].upper - rows[0].lower));
  const places = { minimumFractionDigits: Math.max(decimals, 0), maximumFractionDigits: Math.max(decimals, 0) };
  const number = (value) => (decimals < 7 && Math.abs(value) < 1e12 ? value.toLocaleString("en", places) : digits(value, 4));
  const cells = shown.map(({ step, time, mean, lower, upper }) => [isDated ? when(time ?? "") : whole(step), ...[mean, lower, upper].map(number)]);
  const rest = count < rows.length ? ` The download has all ${whole(rows.length)} steps.` : "";
  return [
    grid([isDated ? "Time" : "Step", "Forecast", "Low", "High"], cells),
    element("p.hint", `Each value should fall between low and high with a probability of ${100 * level}%.${rest}`),
  ];
}

/** It holds only numbers and the service's own dates, and none of a user's text that a spreadsheet could run. */
export function forecastCsv({ rows }) {
  const columns = COLUMNS.filter((name) => name in rows[0]);
  const cell = (value) => (value?.status === "infinite" ? "inf" : value?.status ? value.at_most : (value ?? ""));
  return [columns, ...rows.map((row) => columns.map((name) => cell(row[name])))].map((cells) => `${cells.join(",")}\n`).join("");
}
