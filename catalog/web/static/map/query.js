// Fetches a laid-out picture.

import { query } from "../core/api.js";
import { BRIEF, STALENESS } from "../core/kinds.js";
import { EVIDENCE } from "../ui/evidence.js";

const MAP = `query (
  $ref: String, $steps: Int, $include: [ID!], $expand: [MapExpansion!], $unfold: [ID!],
  $column: String
) {
  map(
    ref: $ref, upstream: $steps, downstream: $steps, include: $include, expand: $expand,
    unfold: $unfold, column: $column
  ) {
    width height cardWidth rowHeight full hiddenCount membersLeftOut routeLeftOut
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
} ${BRIEF} ${STALENESS} ${EVIDENCE}`;

export const fetchMap = async (variables) => (await query(MAP, variables)).map;
