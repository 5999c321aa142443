// What was read and what was found in it, in words.

import { element, paragraphs, tile } from "./dom.js";
import { counted, digits, timeAt, whole } from "./format.js";

const MOST_NAMED = 10;

const VERDICTS = {
  long: ["Long", "The past fades slowly, so values from long ago still help the forecast."],
  short: ["Short", "The past fades quickly, so a short window and a few states hold all that helps."],
  integrated: ["A random walk", "The level drifts without returning, and the changes from step to step have short memory."],
  undecided: ["Undecided", "These values cannot tell which kind of memory it is. The other answers are for the model that fits best."],
};

const TWICE_INTEGRATED = ["A walking slope", "The changes from step to step are themselves a random walk, so even the slope drifts without returning."];

// For a verdict that d does not explain.
const SEASONAL = {
  long: "It lies in the seasons or cycles: each still echoes many that came before it.",
  integrated: "It is the season that walks: each cycle starts from the shape of the last one.",
};

export const SCALES = { log: "logarithm", log1p: "logarithm of 1 + value", sqrt: "square root" };

/** A plan works on the transformed values, so whatever it says of errors or means is on their scale. */
export const onTheScale = (estimate) => (estimate?.model.transform ? ` All of this is for the ${SCALES[estimate.model.transform]}.` : "");

// The service's own advice names the fields of a request. This names those of the page, and leaves out what is said elsewhere.
const setting = (name, choice) => `Under “More settings”, try ${name}: ${choice}.`;
const findingIn = (message) => message.slice(0, message.indexOf(". ") + 1);
const withCycles = (message, fitting) => `${findingIn(message)} ${fitting.cycles ? "" : setting("Irregular cycles", "All that fit")}`;
const ADVICE = {
  outliers: () => "",
  rival_won: (message) => message.replace("the model that BIC chose, so that is the law", "the first choice of a model, and has replaced it"),
  trend: (message) => `${findingIn(message)} ${setting("Trend", "Automatic")}`,
  skewed: (message) => `${findingIn(message)} ${setting("Transform", message.match(/'(\w+)'/)[1])}`,
  cycle: withCycles,
  poor_fit: withCycles,
  not_converged: findingIn,
  nonstationary: () => "d is ½ or more, so the series has no fixed level, and its differences are modelled.",
};

export function reading({ file, name, series, times, caveat }) {
  const present = series.filter((value) => value !== null);
  const span = times ? `, from ${timeAt(times, 0)} to ${timeAt(times, -1)}` : ", without dates";
  const ends = present.length && `The first is ${present[0]} and the last is ${present.at(-1)}.`;
  const gaps = present.length < series.length ? ` and ${counted(series.length - present.length, "empty cell")}` : "";
  return paragraphs([`${file}, “${name}”: ${counted(present.length, "value")}${gaps}${span}.`, ends, caveat].filter(Boolean).join(" "));
}

export function memory({ memory, d, interval, missing, outliers, cycles, diagnostics, model }) {
  const [low, high] = interval.map((end) => end.toFixed(3));
  // Where cycles alone have memory, d is that of the strongest.
  const cycle = cycles.find((each) => each.d === d);
  const [verdict, meaning] = memory === "integrated" && d > 1.5 ? TWICE_INTEGRATED : VERDICTS[memory];
  const scale = model.transform ? ` This is for the ${SCALES[model.transform]}.` : "";
  const [whose, marks] = cycle ? [`the memory in the cycle of ${digits(cycle.period)} steps`, ""] : ["memory", ", and a random walk 1"];
  const strength = `The measure of ${whose} is d\u00a0=\u00a0${d.toFixed(3)}, with a 95% interval from ${low} to ${high}. Short memory has 0${marks}.${scale}`;
  const unused = [missing && counted(missing, "missing value"), outliers.length && counted(outliers.length, "gross error")].filter(Boolean);
  const gaps = unused.length && `It allows for ${unused.join(" and ")}.`;
  const isSeasonal = memory === "long" ? cycle || Number.isInteger(d) : memory === "integrated" && d < 0.5;
  // Another scale can change every answer, so this advice stands at the top.
  const skewed = diagnostics.filter(({ code }) => code === "skewed").map(({ message }) => element("p.notice", ADVICE.skewed(message)));
  return [...tile("Memory", verdict, isSeasonal ? SEASONAL[memory] : meaning, strength, gaps), ...skewed];
}

export function findings({ seasons, cycles, outliers, breaks, trend, length, missing, diagnostics, model }, { table, fitting }) {
  const at = (position) => (table.times ? timeAt(table.times, position) : `value number ${whole(position + 1)}`);
  const named = outliers.slice(0, MOST_NAMED).map(({ position, value }) => `${value} at ${at(position)}`);
  const rest = outliers.length > MOST_NAMED ? ", and more" : "";
  const scale = model.transform ? ` in the ${SCALES[model.transform]}` : "";
  const gaps = missing ? `${whole(missing)} ${missing === 1 ? "is" : "are"} missing, as an empty cell or an absent row` : "none is missing";
  const notes = [
    `The fit uses ${counted(length, "value")}. Between the first and the last, ${gaps}.`,
    named.length && `Left out as gross errors: ${named.join(", ")}${rest}. ${setting("Gross errors", "Keep every value")}`,
    ...seasons.map(({ period, lag }) => `There is a season of ${digits(period, 5)} steps${lag ? ", whose shape drifts from one cycle to the next" : ""}.`),
    ...cycles.map(({ period }) => `There is an irregular cycle of about ${digits(period)} steps.`),
    ...breaks.map(({ position, size }) => `The level shifts by ${digits(size)}${scale} from ${at(position)} on.`),
    trend && `There is a trend of ${digits(trend)} a step${scale}.`,
    ...diagnostics.filter(({ code }) => code !== "skewed").map(({ code, message }) => ADVICE[code]?.(message, fitting) ?? message),
  ];
  return [
    element("ul", ...notes.filter(Boolean).map((note) => element("li", note))),
    element("p.hint", "The spectrum below shows how strong the swings of each speed are, with the slowest on the left. The points are your data, and the line is the fitted model, or “law”. Long memory keeps rising to the left."),
  ];
}
