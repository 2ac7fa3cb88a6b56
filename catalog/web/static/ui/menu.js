// A button that unfolds further buttons.

import { h } from "../core/dom.js";
import { icon } from "./icons.js";

/** `items` are pairs of a label and what it does. The focus is back on the menu before that runs. */
export function menu(label, items) {
  const summary = h("summary.button", label, icon("down"));
  const close = () => ((details.open = false), summary.focus());
  const item = ([text, run]) => h("button", { onclick: () => (close(), run()) }, text);
  const buttons = items.map(item);
  const details = h("details.menu", summary, h("div.floating", buttons));
  details.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!details.open || (!step && event.key !== "Escape")) return;
    event.preventDefault();
    event.stopPropagation();
    if (!step) return close();
    const all = [summary, ...buttons];
    all.at((all.indexOf(event.target) + step) % all.length).focus();
  });
  // Safari gives a clicked button no focus, which would close the menu before the click.
  details.lastChild.addEventListener("mousedown", (event) => event.preventDefault());
  details.addEventListener("focusout", ({ relatedTarget }) => {
    if (!details.contains(relatedTarget)) details.open = false;
  });
  return details;
}
