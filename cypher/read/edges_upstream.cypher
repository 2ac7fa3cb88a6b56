// The edges of the types in $kinds that enter the nodes in $ids, with their evidence.
MATCH (end:LineageNode)<-[edge]-(start:LineageNode)
WHERE end.id IN $ids AND type(edge) IN $kinds
RETURN collect([start.id, type(edge), end.id, coalesce(edge.evidence, '[]')]) AS edges
