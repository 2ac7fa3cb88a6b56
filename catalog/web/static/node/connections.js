// What a node comes from and what it affects, and each of its edges.

import { typed } from "../core/ask.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { evidencePlaces } from "../ui/evidence.js";
import { CERTAIN, MATCHING, NODE_FILTERS, OWNER, PLACE } from "../ui/filters.js";
import { hitRow } from "../ui/hits.js";
import { nodeLink } from "../ui/widgets.js";

export const FILES_FIRST = typed("OriginOrder!", "FILES");

/** The hits of `impact` or `origins`. */
export function hitsSection(field, args, host, spec) {
  return host.list({
    of: `${field}.hits`,
    args,
    select: "...hit",
    filters: [...NODE_FILTERS, CERTAIN],
    size: 6,
    gaps: true,
    row: (hit) => hitRow(hit, { row: host.row }),
    ...spec,
  });
}

/** Where its data first came from. */
export function sourcesSection({ id: ref }, host) {
  const args = { ref, kinds: typed("[NodeKind!]", ["SOURCE"]), order: FILES_FIRST };
  const filters = [MATCHING, ...PLACE, OWNER, CERTAIN];
  return hitsSection("origins", args, host, {
    title: "Comes from",
    name: "from",
    size: 20,
    filters,
  });
}

export function edgesSection({ id: ref }, host) {
  const end = (node) => (node.id === ref ? h("b", node.name) : nodeLink(node, host.to(node)));
  const row = ({ kind, from, to, evidence }) =>
    h("div.entry", h("p", end(from), ` ${words(kind)} `, end(to)), evidencePlaces(evidence));
  return host.list({
    title: "Edges",
    name: "edges",
    of: "edges",
    args: { ref },
    select: "kind from { ...brief } to { ...brief } evidence { ...evidence }",
    filters: NODE_FILTERS,
    size: 20,
    row,
    none: "It has no edges.",
  });
}
