// Where a node's data first came from, and each of its edges.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { BRIEF } from "../core/kinds.js";
import { EVIDENCE, evidencePlaces } from "../ui/evidence.js";
import { PAGE, paged } from "../ui/paged.js";
import { nodeLink } from "../ui/widgets.js";
import { drawer, rowOnMap, section } from "./parts.js";

const ORIGINS = `query ($ref: String!, $after: String) {
  origins(ref: $ref, kinds: [SOURCE]) {
    hits(first: 20, after: $after) { ${PAGE} nodes { node { ...brief ... on Source { sha256 } } } }
  }
} ${BRIEF}`;
const EDGES = `query ($ref: String!, $after: String) {
  edges(ref: $ref, first: 50, after: $after) {
    ${PAGE} nodes { kind from { id name } to { id name } evidence { ...evidence } }
  }
} ${EVIDENCE}`;

export async function originsSection({ id: ref }, isShown) {
  const fetchPage = async (after) =>
    filesFirst((await query(ORIGINS, { ref, after })).origins.hits);
  const first = await fetchPage(null);
  const row = ({ node }) =>
    rowOnMap(node, isShown, { note: node.sha256 && `${node.sha256.slice(0, 12)}…` });
  return first.totalCount > 0 && section("Comes from", paged({ first, fetchPage, row }));
}

function filesFirst(page) {
  return { ...page, nodes: page.nodes.toSorted((a, b) => !a.node.sha256 - !b.node.sha256) };
}

export function edgesDrawer({ id: ref }) {
  const end = (node) => (node.id === ref ? h("b", node.name) : nodeLink(node));
  const row = ({ kind, from, to, evidence }) =>
    h("div.entry", h("p", end(from), ` ${words(kind)} `, end(to)), evidencePlaces(evidence));
  const fetchPage = async (after) => (await query(EDGES, { ref, after })).edges;
  return drawer("Edges", null, () => paged({ fetchPage, row, none: "It has no edges." }));
}
