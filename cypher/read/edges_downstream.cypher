// The edges of the types in $kinds that leave the nodes in $ids, with their evidence.
MATCH (start:LineageNode)-[edge]->(end:LineageNode)
WHERE start.id IN $ids AND type(edge) IN $kinds
RETURN collect([start.id, type(edge), end.id, coalesce(edge.evidence, '[]')]) AS edges
