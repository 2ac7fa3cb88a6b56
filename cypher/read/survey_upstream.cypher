// walk_upstream.cypher from one $start, itself included, with what would cost more round trips:
// the names in every level up to that of hit number $named, though no more than $most, and, if
// $ends is set, the placeholders and the declared tables that no data enters.
// If those named are $few, also the edges by which $paths arrive, and those of the types $leaving.
MATCH path = (:LineageNode {id: $start})
  <-[:FEEDS|PRECEDES|SERVES|ANALYZED_IN|PRODUCED|SUPPORTS*0..]-(met)
WHERE all(edge IN relationships(path) WHERE $every_kind OR type(edge) IN $kinds)
  AND all(node IN nodes(path) WHERE node:LineageNode)
WITH met, min(length(path)) AS depth
WITH collect(met) AS nodes, collect(met.id) AS ids, collect(depth) AS depths
WITH nodes, ids, depths, coalesce(depths[$named], size(depths)) AS deepest,
  [node IN CASE WHEN $ends THEN nodes ELSE [] END WHERE node.placeholder
    OR (node:Dataset AND NOT EXISTS { (node)<-[:FEEDS|SERVES|ANALYZED_IN]-(:LineageNode) })] AS ends
WITH ids, depths, ends, nodes[..size([depth IN depths[..$most] WHERE depth <= deepest])] AS near
WITH ids, depths, ends, near, CASE WHEN size(near) <= $few THEN near ELSE [] END AS few
RETURN [ids, depths, [node IN near | node.name],
  COLLECT { UNWIND CASE WHEN $paths THEN few[1..] ELSE [] END AS start
    MATCH (start)-[edge]->(end:LineageNode) WHERE type(edge) IN $kinds
    RETURN [start.id, type(edge), end.id, coalesce(edge.evidence, '[]')] },
  COLLECT { UNWIND CASE WHEN $leaving = [] THEN [] ELSE few END AS start
    MATCH (start)-[edge]->(end:LineageNode) WHERE type(edge) IN $leaving
    RETURN [start.id, type(edge), end.id, coalesce(edge.evidence, '[]')] },
  [node IN ends WHERE node.placeholder | node.id],
  [node IN ends WHERE node.placeholder IS NULL | node.id]] AS survey
