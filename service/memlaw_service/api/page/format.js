// Numbers, times and leads as text.

export function digits(value, count = 3) {
  if (value.status) return value.status === "unresolved" ? `less than ${digits(value.at_most, count)}` : value.status;
  const rounded = Number(value.toPrecision(count));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e12);
  return isPlain ? rounded.toLocaleString("en", { maximumSignificantDigits: count }) : rounded.toExponential();
}

export const whole = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${share < 1e-10 ? digits(100 * share, 2) : (100 * share).toLocaleString("en", { maximumSignificantDigits: 2 })}%`;

/** The time at an index, without the hours or seconds if none of the times has any. */
export function timeAt(times, index) {
  const unused = ["T00:00:00", ":00"].find((end) => times.every((time) => /T[\d:]{8}$/.test(time) && time.endsWith(end))) ?? "";
  const text = String(times.at(index));
  return text.slice(0, text.length - unused.length).replace("T", " ");
}

export function forecastWords({ lead, predict }) {
  if (lead === 1) return "the next value";
  const count = whole(lead);
  return { value: `the value ${count} steps ahead`, mean: `the mean of the next ${count} values`, path: `each of the next ${count} values` }[predict];
}
