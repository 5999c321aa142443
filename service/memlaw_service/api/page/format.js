// Numbers, times and leads as text.

export function digits(value, count = 3) {
  if (value.status) return value.status === "unresolved" ? `less than ${digits(value.at_most, count)}` : value.status;
  const rounded = Number(value.toPrecision(count));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e12);
  return isPlain ? rounded.toLocaleString("en", { maximumSignificantDigits: count }) : rounded.toExponential();
}

export const whole = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${digits(100 * share, 2)}%`;

export const when = (time) => String(time).replace(/T(\d\d:\d\d)(:00(?!\.))?/, " $1");

export function forecastWords({ lead, predict }) {
  if (lead === 1) return "the next value";
  const count = whole(lead);
  return { value: `the value ${count} steps ahead`, mean: `the mean of the next ${count} values`, path: `each of the next ${count} values` }[predict];
}
