// What floats over any view: the offer to refresh, and word of what was just done.

import { hasChanged, onChange } from "../core/changes.js";
import { fill, h } from "../core/dom.js";
import { focusOn } from "../core/focus.js";
import { refresh } from "../core/router.js";
import { icon } from "./icons.js";

const SHOWN_MS = 8_000;

const offer = h("div");
const outcome = h("div");
let timer;

export const notices = h("div.notices", { role: "status" }, offer, outcome);

/** With `undo`, it stays until it is closed or the view is left, since the keyboard takes time. */
export function announce(text, undo) {
  dismiss();
  const close = h("button.quiet", { onclick: dismiss, "aria-label": "Close" }, icon("close"));
  fill(outcome, h("div.toast", text, undo && [h("button", { onclick: undo }, "Undo"), close]));
  if (!undo) timer = setTimeout(dismiss, SHOWN_MS);
}

function dismiss() {
  clearTimeout(timer);
  if (outcome.contains(document.activeElement))
    focusOn(document.querySelector("main h1") ?? document.querySelector("main"));
  fill(outcome);
}

addEventListener("hashchange", dismiss);

onChange(() => {
  if (hasChanged() === offer.hasChildNodes()) return;
  const onclick = () => (button.blur(), refresh()); // which gives the focus to the view
  const button = h("button.primary", { onclick }, "Refresh");
  fill(offer, hasChanged() && h("div.toast", "The catalog has changed.", button));
});
