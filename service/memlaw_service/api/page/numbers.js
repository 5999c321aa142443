// Numbers as people type them, and as the arrow keys step them.

import { Refusal } from "./problems.js";
import { update } from "./state.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

export function parsed(text) {
  const plain = text.trim().replace("−", "-");
  return NUMBER.test(plain) ? Number(plain) : NaN;
}

export function numberIn(text, field) {
  if (Number.isFinite(parsed(text))) return parsed(text);
  throw new Refusal(text.includes(",") ? "Write it with a decimal point, and without commas." : "Give a number.", field);
}

export const optionalNumberIn = (text, field) => (text.trim() ? numberIn(text, field) : undefined);

export const numbersIn = (text, field) => text.split(/[,;]?\s+|[,;]$/).filter(Boolean).map((each) => numberIn(each, field));

/** A tolerance goes through 1, 2 and 5 times each power of ten. */
function stepped(value, step, direction) {
  if (step !== "power") return String(Number((value + direction * step).toFixed(12)));
  const power = Math.floor(Math.log10(value));
  const ladder = [-1, 0, 1].flatMap((shift) => [1, 2, 5].map((digit) => Number(`${digit}e${power + shift}`)));
  return (direction > 0 ? ladder.find((each) => each > value) : ladder.findLast((each) => each < value))?.toExponential();
}

for (const input of document.querySelectorAll("[data-step]")) {
  input.onkeydown = (event) => {
    const [direction, value] = [{ ArrowUp: 1, ArrowDown: -1 }[event.key], parsed(input.value)];
    const next = direction && Number.isFinite(value) && stepped(value, input.dataset.step, direction);
    if (!next) return;
    event.preventDefault();
    update({ [input.name]: next });
  };
}
