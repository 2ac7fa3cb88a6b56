// What floats over any view: the offer to refresh, and word of what was just done.

import { hasChanged, onChange } from "../core/changes.js";
import { fill, h } from "../core/dom.js";
import { refresh } from "../core/router.js";

const SHOWN_MS = 8_000;

const offer = h("div");
const outcome = h("div");
let timer;

export const notices = h("div.notices", { role: "status" }, offer, outcome);

export function announce(...content) {
  clearTimeout(timer);
  fill(outcome, h("div.toast", content));
  timer = setTimeout(() => fill(outcome), SHOWN_MS);
}

onChange(() => {
  if (hasChanged() === offer.hasChildNodes()) return;
  const onclick = () => (button.blur(), refresh()); // which gives the focus to the view
  const button = h("button.primary", { onclick }, "Refresh");
  fill(offer, hasChanged() && h("div.toast", "The catalog has changed.", button));
});
