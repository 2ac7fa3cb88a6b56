// Why a node cannot be trusted: its marks, marks upstream, and changes that it has missed.

import { h } from "../core/dom.js";
import { time } from "../core/format.js";
import { icon } from "../ui/icons.js";
import { acceptChanges, resolveMark } from "../ui/stale.js";
import { nodeLink } from "../ui/widgets.js";

export const WARNINGS = `fragment warnings on Node {
  marks { id nodeId reason by at }
  flaggedBy { id nodeId reason by at node { id name } }
  outdatedBy { changedAt table { id name } }
}`;

export function warnings(node) {
  const { marks, flaggedBy, outdatedBy } = node;
  const cause = (mark) => ["Flagged by ", mark.node ? nodeLink(mark.node) : mark.nodeId];
  const change = ({ table, changedAt }) =>
    h("p", nodeLink(table), ` changed on ${time(changedAt)}.`);
  return [
    marks.map((mark) => markCallout(mark, "bad", "Marked stale")),
    flaggedBy.map((mark) => markCallout(mark, "warn", cause(mark))),
    outdatedBy.length > 0 &&
      h(
        "div.callout.warn",
        h("strong", icon("warning"), "Outdated"),
        outdatedBy.map(change),
        // Resolving clears marks first, so changes can be accepted only when there are none.
        !marks.length && h("button", { onclick: () => acceptChanges(node) }, "Accept the changes"),
      ),
  ];
}

function markCallout(mark, tone, title) {
  return h(
    "div.callout",
    { class: tone },
    h("strong", icon("warning"), h("span", title)),
    h("p", mark.reason),
    h(
      "div.line.apart",
      h("small", `${mark.by}, ${time(mark.at)}`),
      h("button", { onclick: () => resolveMark(mark) }, "Resolve"),
    ),
  );
}
