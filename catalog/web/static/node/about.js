// What a node is: the query for all of it, its text, and its plain facts.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { count, place, time } from "../core/format.js";
import { kindOfId, lookOf } from "../core/kinds.js";
import { usageText } from "../ui/hits.js";
import { piiBadge } from "../ui/pii.js";
import { badgesOf, facts, findingRow, jsonFacts, nodeLink, outsideLink } from "../ui/widgets.js";

const DETAILS = `...brief ...warnings properties
  ownership { principal { id name contacts } ...why }
  findings { ...finding }
  usage { queries clients lastUsed }
  ... on Column { piiState }
  ... on Insight { verifier { id name } parents { id } }`;

/** With every property that `show --json` has, by the same name. */
export async function fetchNode(ref) {
  const { properties, ...node } = await ask("node", { ref }, DETAILS);
  return { ...properties, ...node };
}

export const stateBadges = (node) => h("div.line", badgesOf(node), piiBadge(node.piiState));

/** An insight's name is its text cut short, so a brief text is better shown whole. */
export const titleOf = ({ name, content }) =>
  /^[^\n*`]{1,200}$/.test(content ?? "") ? content : name;

/** An insight's text is Markdown, and is shown as it was typed but for bold. */
export function prose(node) {
  const { content, description } = node;
  const text = content ?? description;
  if (!text || text === titleOf(node)) return null;
  const pieces = content ? text.split(/\*\*(.+?)\*\*/) : [text];
  return h(
    "p.prose",
    pieces.map((piece, index) => (index % 2 ? h("strong", piece) : piece)),
  );
}

export function aboutSection(node, { frame, to }) {
  const link = (other) => other && nodeLink(other, to(other));
  const known = facts([
    ["Title", node.title],
    ["Table", link(node.dataset)],
    ["Type", node.type],
    ["Classification", node.classification],
    ["Masking", node.masking],
    ["System", node.system],
    ["Addresses", node.addresses?.map((each) => h("div", h("code", each)))],
    ["Contract", node.enabled === false && "Disabled"],
    ["Deprecated from", node.deprecationDate],
    ["Platform", node.platform],
    ["Link", kindOfId(node.id) !== "SOURCE" && node.url && outsideLink(node.url)],
    ["Refresh", node.refresh],
    ["SLA", node.sla],
    ["Columns used", node.columnsUsed?.join(", ")],
    ["Status", node.status],
    ["Verified by", link(node.verifier)],
    ["Created", node.createdAt && time(node.createdAt)],
    ["Data changed", node.version && time(node.version.at)],
    ["Decision", lookOf(node) === "decision" && "Inferred: it ends a chain of insights"],
    ["Tags", node.tags?.join(", ")],
    ["Declared in", node.file && h("code", place(node))],
    ["Synced from", node.sources.join(", ")],
    ["Id", h("code", node.id)],
  ]);
  return frame("About", null, h("div.entry", known, jsonFacts(node.details)));
}

export function usageSection({ usage }, { frame }) {
  const text = usage
    ? h("p", `${usageText(usage)}, by ${count(usage.clients, "client")}.`)
    : h("p.hint", "Not known: no query history covers it.");
  return frame("Use", null, h("div.entry", text));
}

export const findingsSection = ({ findings }, { frame }) =>
  frame("Findings", findings.length, findings.map(findingRow));

export function governanceFacts({ compliance, retention }) {
  const known = facts([
    ["Compliance", jsonFacts(compliance)],
    ["Retention", jsonFacts(retention)],
  ]);
  return known && h("div.entry", known);
}
