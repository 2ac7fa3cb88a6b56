// How service levels stand.

import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { badge } from "./widgets.js";

const TONES = { BREACHED: "bad", WARNING: "warn", MET: "good" };

export const sloBadge = (state, text = sentence(state)) => badge(text, TONES[state]);

export function checkRow({ objective, state, message, level }) {
  const title = h("span.name", sentence(objective), level && h("small", ` · set by the ${level}`));
  const text = h("span.words", title, h("small", message));
  return h("div.node-row", text, h("span.aside", sloBadge(state)));
}
