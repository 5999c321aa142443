// Values that follow from the state. Each knows what it was computed from, so none can pass for another question's answer.

import { byId } from "./dom.js";
import { onChange } from "./state.js";

const PAUSE = 350;

const values = [];
const views = [];
let pause = null;

const same = (one, other) => Boolean(one && other) && Object.keys(one).every((name) => one[name] === other[name]);

/**
 * `inputs()` gives an object of plain values and of earlier `Derived` ones, or nothing while there is no question.
 * `compute(inputs, signal)` gets it with those resolved, and must read nothing else of the state.
 */
export class Derived {
  /** "none", "working", "done" or "failed", for the present state. */
  status = "none";
  /** The last outcome, whichever state it was for: its `inputs`, and its `value` or `error`. */
  last = null;
  #inputs;
  #compute;
  #run = null;
  #waiting = [];

  constructor(inputs, compute) {
    [this.#inputs, this.#compute] = [inputs, compute];
    values.push(this);
  }

  get value() {
    return this.status === "done" ? this.last.value : undefined;
  }

  get error() {
    return this.status === "failed" ? this.last.error : undefined;
  }

  /** For a button that is pressed straight after an edit. It gives nothing if the present state has no answer. */
  settled() {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      refresh();
    });
  }

  follow() {
    const given = this.#inputs();
    const sources = Object.values(given || {}).filter((each) => each instanceof Derived);
    const isReady = given && sources.every(({ status }) => status === "done");
    const inputs = isReady && Object.fromEntries(Object.entries(given).map(([name, each]) => [name, each instanceof Derived ? each.value : each]));

    if (!given || sources.some(({ status }) => status === "none" || status === "failed")) this.status = "none";
    else if (same(inputs, this.last?.inputs)) this.status = this.last.error ? "failed" : "done";
    else this.status = "working";

    if (this.#run && !same(inputs, this.#run.inputs)) this.#run.controller.abort();
    if (this.status !== "working") for (const resolve of this.#waiting.splice(0)) resolve(this.value);
    else if (inputs && !this.#run && !pause) this.#start(inputs);
  }

  /** One run at a time, so that a moving slider cannot flood the service. */
  async #start(inputs) {
    const { controller } = (this.#run = { inputs, controller: new AbortController() });
    try {
      // The views are drawn first.
      await null;
      this.last = { inputs, value: await this.#compute(inputs, controller.signal) };
    } catch (error) {
      if (!controller.signal.aborted) this.last = { inputs, error };
    }
    this.#run = null;
    render();
  }
}

export const isWorking = (...but) => values.some((each) => each.status === "working" && !but.includes(each));

export const errors = () => values.map((each) => each.error).filter(Boolean);

export function retry() {
  for (const each of values) if (each.error) each.last = null;
  refresh();
}

/** While someone types, the old results fade at once, and the new ones wait for a pause. */
export function refresh(isTyping = false) {
  clearTimeout(pause);
  pause = isTyping ? setTimeout(() => refresh(), PAUSE) : null;
  render();
}

function render() {
  for (const each of values) each.follow();
  for (const draw of views) draw();
}

/** `draw` runs after every change of the state or of a value. */
export const view = (draw) => views.push(draw);

/** Keeps `draw(value, inputs)` in an element: faded while a newer one is on its way, and hidden if there is none. */
export function show(id, derived, draw) {
  let shown;
  view(() => {
    const [place, { status, last }] = [byId(id), derived];
    place.hidden = status === "none" || status === "failed";
    place.setAttribute("aria-busy", status === "working");
    const wanted = place.hidden ? undefined : last?.value;
    if (wanted !== shown) place.replaceChildren(...(wanted ? [draw(wanted, last.inputs)].flat() : []));
    shown = wanted;
  });
}

onChange(refresh);
