// Before a restore: removes every edge of the types in $kinds, and returns the ids of the nodes.
CALL () {
  MATCH (:LineageNode)-[edge]->(:LineageNode) WHERE type(edge) IN $kinds
  DELETE edge
}
MATCH (node:LineageNode)
RETURN collect(node.id) AS ids
