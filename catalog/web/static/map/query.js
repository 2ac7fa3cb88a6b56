// Fetches a laid-out picture, and what a selection reaches in it.

import { query } from "../core/ask.js";

export const AREA = `id kind name total parts findings edgesIn edgesOut
  counts { kind count } layers { layer count }`;

const COUNTS = "added changed removed";

// A picture of changes joins two times, so it has no stale states.
const mapQuery = (since) => `query (
  $ref: String, $steps: Int, $include: [ID!], $expand: [MapExpansion!], $unfold: [ID!],
  $column: String, $area: String, $detail: MapDetail! = AUTO, $since: String${since ? "!" : ""}
) {
  map(
    ref: $ref, upstream: $steps, downstream: $steps, include: $include, expand: $expand,
    unfold: $unfold, column: $column, area: $area, detail: $detail, since: $since, denied: true
  ) {
    width height cardWidth rowHeight full room hiddenCount membersLeftOut routeLeftOut missing
    focus { ...brief }
    trail { ${AREA} }
    cards {
      x y height headHeight hiddenUpstream hiddenDownstream columnCount deprecatedOn change
      rows { id name type pii y deprecatedOn change }
      node { ...brief ${since ? "" : "...staleness"} ... on Insight { parents { id } } }
    }
    groups { id hubId direction x y height notable counts { kind count } }
    lines { start end kinds points byHand change }
    route { start end side direct points evidence { ...evidence } }
    outline {
      cards { x y height outside changes { ${COUNTS} } area { ${AREA} } }
      others { x y height count total }
      lines { start end edges points }
      edgesLeftOut
    }
  }
  ${since ? `changes: mapChanges(since: $since) { since shortLived nodeCounts { ${COUNTS} } edgeCounts { ${COUNTS} } }` : ""}
}`;

const REACHED = `query ($ref: String!, $among: [ID!]!) {
  upstream: reached(ref: $ref, direction: UPSTREAM, among: $among)
  downstream: reached(ref: $ref, direction: DOWNSTREAM, among: $among)
}`;

/** With the `commit` that it shows, and the period's `changes`. */
export async function fetchMap(variables) {
  const { map, commit, changes } = await query(mapQuery(variables.since), variables);
  return { ...map, commit, changes };
}

/** The cards that are `upstream` and `downstream` of a node, as `origins` and `impact` have it. */
export const fetchReached = (ref, map) =>
  query(REACHED, { ref, among: map.cards.map(({ node }) => node.id) });
