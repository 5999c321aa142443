// A table for someone without a file. Its seed is fixed, so an address always gives the same one.

import { ask } from "./service.js";

const REQUEST = { law: { kind: "fractional", d: 0.35, variance: 16 }, length: 2000, seed: 1 };
// From a Monday on.
const WEEK = [203, 204, 204, 203, 201, 194, 191];

export async function example(signal) {
  const { rows } = await ask("simulate", REQUEST, signal);
  const date = (day) => new Date(Date.UTC(2020, 0, 6 + day)).toISOString().slice(0, 10);
  const lines = rows[0].series.map((value, day) => `${date(day)},${(WEEK[day % 7] + value).toFixed(2)}\n`);
  return { name: "example.csv", text: `date,demand\n${lines.join("")}` };
}
