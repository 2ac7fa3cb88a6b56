// The form of each correction that a steward can make.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { count, number, place } from "../core/format.js";
import { fullName, kindOfId } from "../core/kinds.js";
import { correct, textRow } from "../ui/corrections.js";
import { MIGRATION, migrationParts } from "../ui/deprecations.js";
import { field } from "../ui/dialog.js";
import { searchBox } from "../ui/search.js";
import { findingRow, subsection } from "../ui/widgets.js";

const FLOWING = ["SOURCE", "DATASET", "CONSUMER", "ANALYSIS", "INSIGHT", "PAGE"];
const PII_CHOICES = [
  ["", "Leave as it is"],
  ["yes", "It holds PII"],
  ["no", "It holds no PII"],
];

const input = (name, more) => h("input", { name, autocomplete: "off", ...more });

const choice = (name, pairs) =>
  h(
    "select",
    { name },
    pairs.map(([value, text]) => h("option", { value }, text)),
  );

/** Takes any id or name, and suggests nodes of these kinds. */
const refField = (name, label, kinds, required = true) =>
  h("div.field", h("span", label), searchBox({ label, kinds, field: { name, required } }));

const listed = (text) => text.split(",").flatMap((each) => each.trim() || []);

const ownersOf = ({ owners }) =>
  new Map(owners.map(({ principal }) => [principal.id, principal.name]));

const present = ({ id: ref }) =>
  ask("node", { ref }, "description tags owners { principal { id name } }");

export async function edit(node) {
  const now = await present(node);
  const description = h("textarea", { name: "description", rows: 3 }, now.description);
  const unchanged = description.value;
  const placeholder = [...ownersOf(now).values()].join(", ");
  const kept = now.tags.map((value) => h("input", { type: "checkbox", checked: true, value }));
  const keptTags = kept.map((box) => h("label.switch", box, box.value));
  const hasFlag = ["DATASET", "COLUMN"].includes(kindOfId(node.id));
  return correct({
    operation: "edit",
    title: `Edit ${fullName(node)}`,
    fields: [
      field("Description", description),
      field("New owners: emails or teams, with commas", input("owners", { placeholder })),
      h(
        "div.pair",
        field("Tags to add", input("tags")),
        hasFlag && field("PII", choice("pii", PII_CHOICES)),
      ),
      kept.length > 0 && h("div.line", h("small", "Tags to keep"), keptTags),
    ],
    args: ({ owners, tags, pii }) => ({
      ref: node.id,
      description: description.value === unchanged ? null : description.value,
      owners: listed(owners),
      tags: listed(tags),
      removeTags: kept.filter((box) => !box.checked).map((box) => box.value),
      pii: pii ? pii === "yes" : null,
    }),
    action: "Save",
  });
}

/** Settles a proposal of the PII audit. */
export function settle({ column, looksLike }, pii) {
  const action = pii ? "Flag as PII" : "Dismiss";
  return correct({
    operation: "edit",
    title: `${action}: ${fullName(column)}`,
    reason: pii ? `It looks like ${looksLike}` : `It only looks like ${looksLike}`,
    args: () => ({ ref: column.id, pii }),
    action,
    atOnce: true,
  });
}

const edgeForm = (operation, verb, tone) => (node) => {
  const name = fullName(node);
  const sides = [
    ["in", `Into ${name}`],
    ["out", `Out of ${name}`],
  ];
  const kinds = kindOfId(node.id) === "COLUMN" ? ["COLUMN", "CONSUMER"] : FLOWING;
  return correct({
    operation,
    title: `${verb} an edge`,
    fields: [field("Direction", choice("side", sides)), refField("other", "The other end", kinds)],
    args: ({ side, other }) =>
      side === "in" ? { start: other, end: node.id } : { start: node.id, end: other },
    action: `${verb} the edge`,
    tone,
  });
};

export const link = edgeForm("link", "Draw");
export const unlink = edgeForm("unlink", "Deny", "danger");

export function deny(from, to) {
  return correct({
    operation: "unlink",
    title: `Deny the edge from ${fullName(from)} to ${fullName(to)}`,
    args: () => ({ start: from.id, end: to.id }),
    action: "Deny the edge",
    tone: "danger",
  });
}

export function rename(node) {
  return correct({
    operation: "rename",
    title: `Rename ${fullName(node)}`,
    fields: [
      h("p.hint", "It keeps its owners, marks and history. No database or file is changed."),
      field("New name", input("name", { required: true })),
    ],
    args: ({ name }) => ({ old: node.id, new: name }),
    select: "broken { ...finding }",
    more: ({ broken }) => subsection("Readers that still use the old name", broken, findingRow),
    action: "Rename",
  });
}

/** All that a person or team answers for; or, from any other node, only that node and its parts. */
export async function handOver(node) {
  const isOwner = ["USER", "GROUP"].includes(kindOfId(node.id));
  const owners = isOwner ? [[node.id, node.name]] : [...ownersOf(await present(node))];
  if (!owners.length) return edit(node);
  const mention = (each) =>
    h("div.entry", `${each.source}: ${each.field}`, h("code", place(each) || each.row));
  return correct({
    operation: "handover",
    title: `Hand over ${isOwner ? `what ${node.name} answers for` : fullName(node)}`,
    fields: [
      !isOwner && field("From", choice("old", owners)),
      refField("heir", "To", ["USER", "GROUP"]),
      isOwner && refField("within", "Only within (optional)", ["DOMAIN", "SYSTEM"], false),
    ],
    args: ({ old = node.id, heir, within = node.id }) => ({
      old,
      new: heir,
      within: within || null,
    }),
    select: "moved kept stillWritten { source field file line row }",
    more: ({ moved, kept, stillWritten }) => [
      textRow(`They give up ${count(moved.length, "node")}, and keep ${number(kept.length)}.`),
      subsection("Where the old owner is still written", stillWritten, mention),
    ],
    action: "Hand over",
  });
}

export function deprecate(node) {
  return correct({
    operation: "deprecate",
    title: `Deprecate ${fullName(node)}`,
    fields: [
      field("Not to be used from", input("on", { type: "date", required: true })),
      refField("use", "Use instead (optional)", [kindOfId(node.id)], false),
    ],
    args: ({ on, use }) => ({ ref: node.id, on, use: use || null }),
    select: `migration { ${MIGRATION} }`,
    more: ({ migration }) => migrationParts(migration, { to: null }),
    action: "Deprecate",
    tone: "danger",
  });
}
