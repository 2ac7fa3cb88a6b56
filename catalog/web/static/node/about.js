// What a node is: the query for all of it, its text, and its plain facts.

import { ask } from "../core/ask.js";
import { fill, h } from "../core/dom.js";
import { count, place, time } from "../core/format.js";
import { isField, kindOfId, lookOf, titled } from "../core/kinds.js";
import { isPast } from "../core/past.js";
import { CORRECTIONS } from "../ui/corrections.js";
import { correctedNote } from "../ui/evidence.js";
import { usageText } from "../ui/hits.js";
import { icon } from "../ui/icons.js";
import { piiBadge } from "../ui/pii.js";
import { badgesOf, facts, findingRow, jsonFacts, nodeLink, outsideLink } from "../ui/widgets.js";

const DETAILS = `...brief ...warnings properties
  ownership { principal { id name contacts } ...why }
  findings { ...finding }
  corrections { ...correction }
  usage { queries clients lastUsed }
  ... on Column { piiState url }
  ... on Insight { verifier { id name } parents { id } }`;

/** With every property that `show --json` has, by the same name. */
export async function fetchNode(ref) {
  const { properties, ...node } = await ask("node", { ref }, DETAILS);
  return { ...properties, ...node };
}

export const stateBadges = (node) =>
  h("div.line", badgesOf(node), piiBadge(node.piiState), correctedNote(node, "pii"));

/** An insight's name is its text cut short, so a brief text is better shown whole. */
export const titleOf = ({ name, content }) =>
  /^[^\n*`]{1,200}$/.test(content ?? "") ? content : name;

/** An insight's text is Markdown, and is shown as it was typed but for bold. */
export function prose(node) {
  const { content, description } = node;
  const text = content ?? description;
  const note = correctedNote(node, "description");
  if (!text || text === titleOf(node)) return note;
  const pieces = content ? text.split(/\*\*(.+?)\*\*/) : [text];
  return h(
    "p.prose",
    pieces.map((piece, index) => (index % 2 ? h("strong", piece) : piece)),
    note,
  );
}

/** The way back to a BI tool, if its address is on the web. */
export function toolLink({ id, url, platform }) {
  const link = kindOfId(id) !== "SOURCE" && url && outsideLink(url);
  if (!(link instanceof Element)) return null;
  link.className = "button";
  return fill(link, platform ? `Open in ${titled(platform)}` : "Open in its tool", icon("arrow"));
}

export function aboutSection(node, { frame, to }) {
  const link = (other) => other && nodeLink(other, to(other));
  const known = facts([
    ["Title", node.title],
    [isField(node) ? "Model" : "Table", link(node.dataset)],
    ["Type", node.type],
    ["Classification", node.classification],
    ["Masking", node.masking],
    ["System", node.system],
    ["Addresses", node.addresses?.map((each) => h("div", h("code", each)))],
    ["Contract", node.enabled === false && "Disabled"],
    ["Deprecated from", node.deprecationDate],
    ["Platform", node.platform && titled(node.platform)],
    ["Link", kindOfId(node.id) !== "SOURCE" && node.url && outsideLink(node.url)],
    ["Refresh", node.refresh],
    ["SLA", node.sla],
    ["Columns used", node.columnsUsed?.join(", ")],
    ["Status", node.status],
    ["Verified by", link(node.verifier)],
    ["Created", node.createdAt && time(node.createdAt)],
    ["Data changed", node.version && time(node.version.at)],
    ["Decision", lookOf(node) === "decision" && "Inferred: it ends a chain of insights"],
    ["Tags", [node.tags?.join(", "), correctedNote(node, "tags", "remove_tags")].filter(Boolean)],
    ["Formerly", node.formerly?.map((each) => h("div", h("code", each)))],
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

/** Its own and its columns'. Only today's are known. */
export const correctionsSection = ({ id: ref }, host) =>
  !isPast() && host.list({ ...CORRECTIONS, args: { ref }, size: 5 });

export const findingsSection = ({ findings }, { frame }) =>
  frame("Findings", findings.length, findings.map(findingRow));

export function governanceFacts({ compliance, retention }) {
  const known = facts([
    ["Compliance", jsonFacts(compliance)],
    ["Retention", jsonFacts(retention)],
  ]);
  return known && h("div.entry", known);
}
