// One node in full.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, place, time } from "../core/format.js";
import { BRIEF, homeOf, kindOfId, labelOf, lookOf } from "../core/kinds.js";
import { href } from "../core/router.js";
import { markStale } from "../ui/stale.js";
import { later } from "../ui/states.js";
import {
  badgesOf,
  facts,
  findingRow,
  jsonFacts,
  nodeLink,
  outsideLink,
  tile,
} from "../ui/widgets.js";
import { columnsDrawer, piiSection } from "./columns.js";
import { edgesDrawer, originsSection } from "./connections.js";
import { historyDrawer, runsDrawer } from "./history.js";
import { ORIGIN, originSections } from "./origin.js";
import { OWNERSHIP, ownersSection } from "./owners.js";
import { drawer, section } from "./parts.js";
import { reasoningSection } from "./reasoning.js";
import { serviceLevels } from "./service-levels.js";
import { WARNINGS, warnings } from "./warnings.js";

const NODE = `query ($ref: String!) {
  node(ref: $ref) {
    ...brief ...warnings ...ownership ...origin
    description tags system file line details sources
    findings { code severity message file line }
    ... on Dataset { title compliance retention enabled columns { id } }
    ... on Source { columns { id } }
    ... on Column { type classification masking dataset { id name } }
    ... on Consumer { platform url refresh sla columnsUsed }
    ... on Analysis { status createdAt }
    ... on Insight { content createdAt verifier { id name } parents { id } }
  }
  impact(ref: $ref) { totalCount }
  origins(ref: $ref) { totalCount }
} ${BRIEF} ${WARNINGS} ${OWNERSHIP} ${ORIGIN}`;

export async function nodePanel(ref, isShown) {
  const { node, impact, origins } = await query(NODE, { ref });
  const kind = kindOfId(node.id);
  return [
    header(node),
    h("div.line", badgesOf(node)),
    actions(node, origins.totalCount, impact.totalCount),
    warnings(node),
    prose(node),
    originSections(node),
    ownersSection(node),
    kind === "COLUMN" && later(() => piiSection(node)),
    origins.totalCount > 0 && later(() => originsSection(node, isShown)),
    ["INSIGHT", "ANALYSIS"].includes(kind) && later(() => reasoningSection(node, isShown)),
    kind === "DATASET" && later(() => serviceLevels(node)),
    section("About", about(node)),
    section("Findings", node.findings.map(findingRow)),
    node.columns?.length > 0 && columnsDrawer(node),
    kind === "DATASET" && runsDrawer(node),
    governance(node),
    edgesDrawer(node),
    historyDrawer(node),
  ];
}

/** An insight's name is its text cut short, so a brief text is better shown whole. */
const titleOf = ({ name, content }) => (/^[^\n*`]{1,200}$/.test(content ?? "") ? content : name);

function header(node) {
  const kind = h("small", [labelOf(node), homeOf(node)].filter(Boolean).join(" · "));
  return h("header", tile(node), h("div.words", kind, h("h2", titleOf(node))));
}

function actions(node, upstream, downstream) {
  const link = (view, label, total) =>
    h("a.button", { href: href(view, { ref: node.id }) }, label, h("span.total", number(total)));
  return h(
    "div.actions",
    link("origins", "Origins", upstream),
    link("impact", "Impact", downstream),
    h("button", { onclick: () => markStale(node) }, "Mark stale"),
    h("a", { href: href("map", { ref: node.id }) }, "Centre here"),
    h("a", { href: href("path", { from: node.id }) }, "Find a path"),
    h("a", { href: href("explain", { ref: node.id }) }, "Why may it be wrong?"),
  );
}

/** An insight's text is Markdown, and is shown as it was typed but for bold. */
function prose(node) {
  const { content, description } = node;
  const text = content ?? description;
  if (!text || text === titleOf(node)) return null;
  const pieces = content ? text.split(/\*\*(.+?)\*\*/) : [text];
  return h(
    "p.prose",
    pieces.map((piece, index) => (index % 2 ? h("strong", piece) : piece)),
  );
}

function about(node) {
  return [
    facts([
      ["Title", node.title],
      ["Table", node.dataset && nodeLink(node.dataset)],
      ["Type", node.type],
      ["Classification", node.classification],
      ["Masking", node.masking],
      ["System", node.system],
      ["Contract", node.enabled === false && "Disabled"],
      ["Platform", node.platform],
      ["Link", kindOfId(node.id) === "CONSUMER" && node.url && outsideLink(node.url)],
      ["Refresh", node.refresh],
      ["SLA", node.sla],
      ["Columns used", node.columnsUsed?.join(", ")],
      ["Status", node.status],
      ["Verified by", node.verifier && nodeLink(node.verifier)],
      ["Created", node.createdAt && time(node.createdAt)],
      ["Decision", lookOf(node) === "decision" && "Inferred: it ends a chain of insights"],
      ["Tags", node.tags.join(", ")],
      ["Declared in", node.file && h("code", place(node))],
      ["Synced from", node.sources.join(", ")],
      ["Id", h("code", node.id)],
    ]),
    jsonFacts(node.details),
  ];
}

function governance({ compliance, retention }) {
  const content = facts([
    ["Compliance", jsonFacts(compliance)],
    ["Retention", jsonFacts(retention)],
  ]);
  return content && drawer("Governance", null, () => content);
}
