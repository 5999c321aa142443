// The service draws every picture. The page only places it, and moves the marks of a plan.

import { byId } from "./dom.js";

export const narrow = matchMedia("(max-width: 50rem)");

export const drawing = () => ({ format: "svg", stacked: narrow.matches });

export function place(id, svg) {
  byId(id).replaceChildren(...(svg ? [new DOMParser().parseFromString(svg, "image/svg+xml").documentElement] : []));
  byId(id).classList.remove("stale");
}

/** Puts the tolerance and its marks, by their names, on each panel. Returns false if the picture has no room for one. */
export function moveMarks(id, tolerance, panels) {
  const find = (selector) => byId(id).querySelector(selector);
  const moves = Object.entries(panels).flatMap(([name, marks]) => {
    const [frame, line] = [find(`#frame-${name}`), find(`#tolerance-${name} path`)];
    if (!frame) return true;
    const box = (frame.box ??= frame.getBBox());
    const [left, right, bottom, top] = frame.dataset.limits.split(" ").map(Math.log);
    const up = (Math.log(tolerance) - bottom) / (top - bottom);
    const y = box.y + (1 - up) * box.height;
    line?.setAttribute("d", `M ${box.x} ${y} h ${box.width}`);
    const placed = Object.entries(marks).map(([own, value]) => {
      const [mark, across] = [find(`#mark-${own} use`), (Math.log(value) - left) / (right - left)];
      mark?.setAttribute("visibility", Number.isFinite(across) ? "visible" : "hidden");
      if (!Number.isFinite(across)) return true;
      mark?.setAttribute("x", box.x + across * box.width);
      mark?.setAttribute("y", y);
      return mark && across >= 0 && across <= 1;
    });
    return [line && up >= 0 && up <= 1, ...placed];
  });
  return moves.every(Boolean);
}
