// Marking a node stale, after a preview of what that flags, and resolving it again.

import { ask, typed, write } from "../core/ask.js";
import { fill, h } from "../core/dom.js";
import { count, time } from "../core/format.js";
import { countOfKind, fullName } from "../core/kinds.js";
import { askForChange, forStewards } from "./change.js";
import { field } from "./dialog.js";
import { hitRow } from "./hits.js";
import { list } from "./list.js";
import { later } from "./states.js";
import { badge } from "./widgets.js";

export function markStale(node) {
  return askForChange({
    title: `Mark ${fullName(node)} stale`,
    fields: [
      field("Reason", h("textarea", { name: "reason", rows: 2, required: true })),
      field(
        "Since (optional)",
        h("input", { name: "since", placeholder: "2026-03-31, tuesday or 3d, in UTC" }),
      ),
    ],
    preview: later(() => preview(node.id)),
    action: "Mark stale",
    tone: "danger",
    submit: ({ since, ...values }) =>
      write(
        "markStale",
        { ref: node.id, since: since.trim() || null, ...values },
        "mark { ...mark }",
      ),
    done: `${fullName(node)} is marked stale.`,
    undo: ({ mark }) => resolveMark(mark),
  });
}

export const markSignature = ({ by, at, since }) =>
  h("small", `${by}, ${time(at)}`, since && ` · bad since ${time(since)}`);

export const resolveButton = (mark) =>
  forStewards(h("button", { onclick: () => resolveMark(mark) }, "Resolve"));

function resolveMark(mark) {
  return askForChange({
    title: "Resolve this mark",
    fields: [h("blockquote", mark.reason), noteField()],
    action: "Resolve",
    submit: (values) => resolve({ ref: mark.nodeId, markId: typed("ID", mark.id), ...values }),
    done: "The mark is resolved.",
  });
}

export function acceptChanges(node) {
  return askForChange({
    title: `Accept the changes behind ${fullName(node)}`,
    fields: [h("p", "It stops being outdated until one of its inputs changes again."), noteField()],
    action: "Accept",
    submit: (values) => resolve({ ref: node.id, ...values }),
    done: "The changes are accepted.",
  });
}

const resolve = (args) => write("resolveStale", args, "events { action }");

const noteField = () => field("Note (optional)", h("input", { name: "reason" }));

async function preview(ref) {
  const decisions = await ask("impact", { ref, decision: true }, "totalCount");
  const summary = h("div.line");
  const hits = await list({
    of: "impact.hits",
    args: { ref },
    select: "...hit",
    beside: "totalCount counts { kind count }",
    gaps: true,
    row: (hit) => hitRow(hit, { to: null }),
    none: "Nothing is declared downstream.",
    onAnswer: ({ totalCount, counts }) =>
      fill(
        summary,
        h("strong", `This will flag ${count(totalCount, "node")}`),
        counts.map((each) => badge(countOfKind(each.count, each.kind))),
        decisions.totalCount > 0 &&
          badge(`among them ${count(decisions.totalCount, "decision")}`, "warn"),
      ),
  });
  const region = { tabindex: 0, role: "group", "aria-label": "What it flags" };
  return h("div.preview", summary, h("div.scrolls", region, hits));
}
