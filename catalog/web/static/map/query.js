// Fetches a laid-out picture.

import { query } from "../core/ask.js";

const MAP = `query (
  $ref: String, $steps: Int, $include: [ID!], $expand: [MapExpansion!], $unfold: [ID!],
  $column: String
) {
  map(
    ref: $ref, upstream: $steps, downstream: $steps, include: $include, expand: $expand,
    unfold: $unfold, column: $column
  ) {
    width height cardWidth rowHeight full hiddenCount membersLeftOut routeLeftOut missing
    focus { ...brief }
    cards {
      x y height headHeight hiddenUpstream hiddenDownstream columnCount
      rows { id name type pii y }
      node { ...brief ...staleness ... on Insight { parents { id } } }
    }
    groups { id hubId direction x y height counts { kind count } }
    lines { start end kinds points }
    route { start end side direct points evidence { ...evidence } }
  }
}`;

/** With the `commit` that it shows. */
export async function fetchMap(variables) {
  const { map, commit } = await query(MAP, variables);
  return { ...map, commit };
}
