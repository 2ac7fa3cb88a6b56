// Why a node cannot be trusted: its marks, marks upstream, changes that it has missed, deprecations.

import { h } from "../core/dom.js";
import { time } from "../core/format.js";
import { forStewards } from "../ui/change.js";
import { deprecationText } from "../ui/deprecations.js";
import { icon } from "../ui/icons.js";
import { acceptChanges, markSignature, resolveButton } from "../ui/stale.js";
import { nodeLink } from "../ui/widgets.js";

/** Of the fragment `warnings`. */
export function warnings(node) {
  const { marks, flaggedBy, outdatedBy, deprecations } = node;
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
    ...deprecations.map((each) => deprecationCallout(each, node)),
  ];
  return all.some(Boolean) && h("div.warnings", all);
}

function deprecationCallout(deprecation, { id }) {
  const { node } = deprecation;
  const title = node.id === id ? "Deprecated" : [nodeLink(node), " is deprecated"];
  return callout("warn", title, null, deprecationText(deprecation));
}

function markCallout(mark, tone, title) {
  return callout(tone, title, resolveButton(mark), [
    h("p.reason", mark.reason),
    markSignature(mark),
  ]);
}

function callout(tone, title, button, content) {
  const top = h("div.line.apart", h("strong", icon("warning"), h("span", title)), button);
  return h("div.callout", { class: tone }, top, content);
}
