// Those of $ids that no edge of the types in $kinds enters.
MATCH (node:LineageNode)
WHERE node.id IN $ids
  AND NOT EXISTS { (node)<-[edge]-(:LineageNode) WHERE type(edge) IN $kinds }
RETURN collect(node.id) AS ids
