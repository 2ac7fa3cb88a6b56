// Why a node cannot be trusted: its marks, marks upstream, and changes that it has missed.

import { h } from "../core/dom.js";
import { time } from "../core/format.js";
import { forStewards } from "../ui/change.js";
import { icon } from "../ui/icons.js";
import { acceptChanges, resolveButton } from "../ui/stale.js";
import { nodeLink } from "../ui/widgets.js";

/** Of the fragment `warnings`. */
export function warnings(node) {
  const { marks, flaggedBy, outdatedBy } = node;
  const cause = (mark) => ["Flagged by ", mark.node ? nodeLink(mark.node) : mark.nodeId];
  const change = ({ table, changedAt, isOfContract }) =>
    h("p", isOfContract && "The contract of ", nodeLink(table), ` changed on ${time(changedAt)}.`);
  // Resolving clears marks first, so changes can be accepted only when there are none.
  const accept =
    !marks.length &&
    forStewards(h("button", { onclick: () => acceptChanges(node) }, "Accept the changes"));
  const all = [
    ...marks.map((mark) => markCallout(mark, "bad", "Marked stale")),
    ...flaggedBy.map((mark) => markCallout(mark, "warn", cause(mark))),
    outdatedBy.length > 0 && callout("warn", "Outdated", accept, outdatedBy.map(change)),
  ];
  return all.some(Boolean) && h("div.warnings", all);
}

function markCallout(mark, tone, title) {
  const author = h("small", `${mark.by}, ${time(mark.at)}`);
  return callout(tone, title, resolveButton(mark), [h("p.reason", mark.reason), author]);
}

function callout(tone, title, button, content) {
  const top = h("div.line.apart", h("strong", icon("warning"), h("span", title)), button);
  return h("div.callout", { class: tone }, top, content);
}
