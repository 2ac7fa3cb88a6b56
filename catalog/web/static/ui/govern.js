// The pages of governance, which share one entry in the top bar.

import { h } from "../core/dom.js";
import { href, route } from "../core/router.js";
import { pageHeading } from "./widgets.js";

export const GOVERNANCE = new Map([
  ["pii", "PII"],
  ["findings", "Findings"],
  ["drift", "Drift"],
  ["unused", "Unused"],
  ["coverage", "Coverage"],
  ["deprecations", "Deprecations"],
  ["corrections", "Corrections"],
  ["health", "Health"],
]);

export function governanceHeading(title, about, ...actions) {
  const tab = ([view, label]) =>
    h("a", { href: href(view), "aria-current": view === route().view && "page" }, label);
  return [
    h("div.line", h("nav.segments", { "aria-label": "Governance" }, [...GOVERNANCE].map(tab))),
    h("div", pageHeading(title, ...actions), h("p.about", about)),
  ];
}

/** The `days` of the address, and a control that chooses others. */
export function period(params) {
  const days = Number.parseInt(params.get("days") ?? "30") || 0;
  const choice = (each) =>
    h(
      "a",
      { href: href(route().view, { days: each }), "aria-current": each === days && "true" },
      `${each} days`,
    );
  return { days, control: h("nav.segments", { "aria-label": "Period" }, [7, 30, 90].map(choice)) };
}
