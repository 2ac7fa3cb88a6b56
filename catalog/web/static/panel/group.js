// A hub's group: every neighbour on that side, any of which can be put on the map.

import { query } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { BRIEF } from "../core/kinds.js";
import { icon } from "../ui/icons.js";
import { PAGE, paged } from "../ui/paged.js";
import { rowOnMap, section } from "./parts.js";

const neighbours = (field) => `query ($ref: String!, $after: String) {
  reach: ${field}(ref: $ref, maxDepth: 1) {
    start { name }
    hits(first: 100, after: $after) { ${PAGE} nodes { node { ...brief } } }
  }
} ${BRIEF}`;

export async function groupPanel(groupId, isShown) {
  const [direction, ...hub] = groupId.split(":");
  const text = neighbours(direction === "upstream" ? "origins" : "impact");
  const fetch = async (after) => (await query(text, { ref: hub.join(":"), after })).reach;
  const { start, hits } = await fetch(null);
  const list = paged({
    first: hits,
    fetchPage: async (after) => (await fetch(after)).hits,
    row: ({ node }) => rowOnMap(node, isShown),
    none: "Nothing is declared there.",
  });
  const title = h("h2", count(hits.totalCount, "node"));
  const about = h("small", `Directly ${direction} of ${start.name}`);
  return [
    h("header", h("span.tile.tone-stack", icon("stack")), h("div.words", about, title)),
    section("Choose one to put it on the map", list),
  ];
}
