// All that lies downstream of each of $ids along the types in $kinds, with its distance.
// min(length(path)) makes this a breadth-first search that visits each node once. Returning or
// counting the paths would enumerate them, which never ends on chained diamonds.
MATCH (start:LineageNode) WHERE start.id IN $ids
CALL (start) {
  MATCH path = (start)
    -[:FEEDS|PRECEDES|SERVES|ANALYZED_IN|PRODUCED|SUPPORTS|DERIVES|USED_BY|DENIED*]->(reached)
  WHERE all(edge IN relationships(path) WHERE type(edge) IN $kinds)
    AND all(node IN nodes(path) WHERE node:LineageNode)
  WITH reached, min(length(path)) AS depth
  RETURN collect(reached.id) AS ids, collect(depth) AS depths
}
RETURN collect([start.id, ids, depths]) AS walks
