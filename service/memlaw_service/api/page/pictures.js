// The service draws every picture. The page only places it, and moves the marks of a plan.

import { byId } from "./dom.js";

export const narrow = matchMedia("(max-width: 50rem)");

export const drawing = () => ({ format: "svg", stacked: narrow.matches });

export function place(id, svg) {
  byId(id).replaceChildren(...(svg ? [new DOMParser().parseFromString(svg, "image/svg+xml").documentElement] : []));
  byId(id).classList.remove("stale");
}

/** Puts the tolerance and the needed value on each panel. Returns false if the picture has no room for one. */
export function moveMarks(id, tolerance, needed) {
  const find = (selector) => byId(id).querySelector(selector);
  const moves = Object.entries(needed).map(([name, value]) => {
    const [frame, line, ring] = [find(`#frame-${name}`), find(`#tolerance-${name} path`), find(`#needed-${name} use`)];
    if (!frame) return true;
    const box = (frame.box ??= frame.getBBox());
    const [left, right, bottom, top] = frame.dataset.limits.split(" ").map(Math.log);
    const [across, up] = [(Math.log(value) - left) / (right - left), (Math.log(tolerance) - bottom) / (top - bottom)];
    const [x, y] = [box.x + across * box.width, box.y + (1 - up) * box.height];
    line?.setAttribute("d", `M ${box.x} ${y} h ${box.width}`);
    ring?.setAttribute("visibility", Number.isFinite(x) ? "visible" : "hidden");
    if (!Number.isFinite(x)) return line && up >= 0 && up <= 1;
    ring?.setAttribute("x", x);
    ring?.setAttribute("y", y);
    return line && ring && [across, up].every((share) => share >= 0 && share <= 1);
  });
  return moves.every(Boolean);
}
