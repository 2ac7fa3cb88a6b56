// Marking a node stale, after a preview of what that flags, and resolving it again.

import { hasToken, query } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { BRIEF, countOfKind } from "../core/kinds.js";
import { refresh } from "../core/router.js";
import { askInDialog, field } from "./dialog.js";
import { PAGE, paged } from "./paged.js";
import { later } from "./states.js";
import { badge, gapList, nodeLabel } from "./widgets.js";

const AUTHOR = "lineage.author";

const PREVIEW = `query ($ref: String!, $after: String) {
  impact(ref: $ref) {
    counts { kind count }
    gaps { message }
    hits(first: 50, after: $after) { ${PAGE} nodes { node { ...brief } } }
  }
  decisions: impact(ref: $ref, decision: true) { totalCount }
} ${BRIEF}`;
const MARK = `mutation ($ref: String!, $reason: String!, $by: String) {
  markStale(ref: $ref, reason: $reason, by: $by) { mark { id } }
}`;
const RESOLVE = `mutation ($ref: String!, $markId: ID, $reason: String, $by: String) {
  resolveStale(ref: $ref, markId: $markId, reason: $reason, by: $by) { events { action } }
}`;

export function markStale(node) {
  const reason = h("textarea", { name: "reason", rows: 2, required: true });
  return write(
    MARK,
    { ref: node.id },
    {
      title: `Mark ${node.name} stale`,
      content: [field("Reason", reason), authorField(), later(() => preview(node.id))],
      action: "Mark stale",
      tone: "danger",
    },
  );
}

export function resolveMark(mark) {
  return write(
    RESOLVE,
    { ref: mark.nodeId, markId: mark.id },
    {
      title: "Resolve this mark",
      content: [h("blockquote", mark.reason), noteField(), authorField()],
      action: "Resolve",
    },
  );
}

export function acceptChanges(node) {
  const meaning = "It stops being outdated until one of its inputs changes again.";
  return write(
    RESOLVE,
    { ref: node.id },
    {
      title: `Accept the changes behind ${node.name}`,
      content: [h("p", meaning), noteField(), authorField()],
      action: "Accept",
    },
  );
}

async function write(mutation, variables, dialog) {
  function submit({ reason, by }) {
    if (by) localStorage.setItem(AUTHOR, by);
    return query(mutation, { ...variables, reason: reason || null, by: hasToken() ? null : by });
  }
  if (await askInDialog({ ...dialog, submit })) refresh();
}

async function preview(ref) {
  const { impact, decisions } = await query(PREVIEW, { ref });
  const list = paged({
    first: impact.hits,
    fetchPage: async (after) => (await query(PREVIEW, { ref, after })).impact.hits,
    row: ({ node }) => h("div.node-row", nodeLabel(node)),
    none: "Nothing is declared downstream.",
  });
  return h(
    "div.preview",
    h("strong", `This will flag ${count(impact.hits.totalCount, "node")}`),
    h(
      "div.line",
      impact.counts.map((each) => badge(countOfKind(each.count, each.kind))),
      decisions.totalCount > 0 &&
        badge(`among them ${count(decisions.totalCount, "decision")}`, "warn"),
    ),
    h("div.scrolls", gapList(impact.gaps), list),
  );
}

const noteField = () => field("Note (optional)", h("input", { name: "reason" }));

/** With a token, the server knows who is writing. */
function authorField() {
  const input = h("input", { name: "by", required: true, value: localStorage.getItem(AUTHOR) });
  return !hasToken() && field("Your name or email", input);
}
