// The service draws every picture. The page only places it, and moves the marks of a plan.

import { refresh } from "./derived.js";
import { call } from "./service.js";

export const narrow = matchMedia("(max-width: 50rem)");
narrow.onchange = () => refresh();

export const svgOf = (text) => new DOMParser().parseFromString(text, "image/svg+xml").documentElement;

export const draw = async (name, request, signal) => svgOf(await call(`plots/${name}`, { ...request, format: "svg" }, signal));

/** Puts a plan's tolerance and marks on the picture of another tolerance. Returns false if its curves do not reach them. */
export function moveMarks(svg, { tolerance, state, context, stability }) {
  const panels = {
    states: { states: state.modes },
    context: { context: context.length },
    stability: { reached: stability.margin_reached, limit: stability.max_margin },
  };
  const moves = Object.entries(panels).flatMap(([name, marks]) => {
    const [frame, line] = [svg.querySelector(`#frame-${name}`), svg.querySelector(`#tolerance-${name} path`)];
    const curve = frame?.parentNode.querySelector(":scope > [id^=line2d] > path");
    if (!line || !curve) return null;
    const [box, reach] = [frame.getBBox(), curve.getBBox()];
    const [left, right, bottom, top] = frame.dataset.limits.split(" ").map(Math.log);
    const y = box.y + (box.height * (top - Math.log(tolerance))) / (top - bottom);
    if (!(y > box.y && y < reach.y + reach.height)) return null;
    const placed = Object.entries(marks).map(([own, value]) => {
      const [mark, across] = [svg.querySelector(`#mark-${own} use`), (Math.log(value) - left) / (right - left)];
      if (!Number.isFinite(across)) return [mark, { visibility: "hidden" }];
      return mark && across >= 0 && across <= 1 ? [mark, { visibility: "visible", x: box.x + across * box.width, y }] : null;
    });
    return [[line, { d: `M ${box.x} ${y} h ${box.width}` }], ...placed];
  });
  if (moves.includes(null)) return false;
  for (const [part, attributes] of moves) for (const each of Object.entries(attributes)) part?.setAttribute(...each);
  return true;
}
