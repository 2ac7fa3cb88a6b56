// walk_downstream.cypher from one $start, itself included, with what would cost more round trips:
// the places and names of the first $named by depth and id, the edges by which $paths arrive at
// those, and their edges of the types $leaving. If $ends is set, also the placeholders and the
// declared tables that no data leaves.
MATCH path = (:LineageNode {id: $start})
  -[:FEEDS|PRECEDES|SERVES|ANALYZED_IN|PRODUCED|SUPPORTS*0..]->(met)
WHERE all(node IN nodes(path) WHERE node:LineageNode)
WITH met, min(length(path)) AS depth
WITH collect(met) AS nodes, collect(met.id) AS ids, collect(depth) AS depths
WITH nodes, ids, depths, coalesce(depths[$named], size(depths)) AS deepest,
  [node IN CASE WHEN $ends THEN nodes ELSE [] END WHERE node.placeholder
    OR (node:Dataset AND NOT EXISTS { (node)-[:FEEDS|SERVES|ANALYZED_IN]->(:LineageNode) })] AS ends
WITH nodes, ids, depths, ends, size([depth IN depths WHERE depth < deepest]) AS above,
  size([depth IN depths WHERE depth = deepest]) AS level
WITH nodes, ids, depths, ends, (range(0, above - 1) + COLLECT {
  UNWIND range(above, above + level - 1) AS place
  RETURN place ORDER BY ids[place] LIMIT $named })[..$named] AS places
WITH ids, depths, ends, places, [place IN places | nodes[place]] AS near
RETURN [ids, depths, places, [node IN near | node.name],
  COLLECT { UNWIND CASE WHEN $paths THEN near[1..] ELSE [] END AS end
    MATCH (end)<-[edge]-(start:LineageNode) WHERE type(edge) IN $kinds
    RETURN [start.id, type(edge), end.id, coalesce(edge.evidence, '[]')] },
  COLLECT { UNWIND CASE WHEN $leaving = [] THEN [] ELSE near END AS start
    MATCH (start)-[edge]->(end:LineageNode) WHERE type(edge) IN $leaving
    RETURN [start.id, type(edge), end.id, coalesce(edge.evidence, '[]')] },
  [node IN ends WHERE node.placeholder | node.id],
  [node IN ends WHERE node.placeholder IS NULL | node.id]] AS survey
