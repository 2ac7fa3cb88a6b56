// The signs for what has changed, and for what people have corrected. None is only a colour.

import { s } from "../core/dom.js";
import { number } from "../core/format.js";
import { widthOf } from "./text.js";

export const SIGNS = {
  added: { sign: "+", label: "Added" },
  changed: { sign: "~", label: "Changed" },
  removed: { sign: "−", label: "Removed" },
  denied: { sign: "×", label: "Denied" },
  drawn: { sign: "M-3.5 3.5l.7-2.8 4.2-4.2 2.1 2.1-4.2 4.2z", label: "Drawn by hand" },
};

export const CHANGES = ["added", "changed", "removed"];

/** The keys of `SIGNS` that a line has. */
export const signsOf = ({ change, kinds, byHand }) =>
  [change?.toLowerCase(), kinds?.includes("DENIED") && "denied", byHand && "drawn"].filter(Boolean);

export function drawSign(name, x, y) {
  const { sign, label } = SIGNS[name];
  return s(
    "g.sign",
    { class: name, transform: `translate(${x} ${y})` },
    s("title", label),
    s("circle", { r: 8 }),
    sign.length > 1 ? s("path", { d: sign }) : s("text", { y: 4.5 }, sign),
  );
}

/** The number of edges that a flow stands for. */
export function drawCount(edges, x, y) {
  const width = widthOf(number(edges), "700 11px") + 12;
  return s(
    "g.sign.count",
    { transform: `translate(${x} ${y})` },
    s("rect", { x: -width / 2, y: -9, width, height: 18, rx: 9 }),
    s("text", { y: 4 }, number(edges)),
  );
}
