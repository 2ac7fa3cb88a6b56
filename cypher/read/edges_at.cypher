// The evidence of each [start id, type, end id] in $links.
UNWIND $links AS link
MATCH (start:LineageNode {id: link[0]}), (end:LineageNode {id: link[2]})
WITH link, start, end
MATCH (start)-[edge]->(end) WHERE type(edge) = link[1]
RETURN collect(link + coalesce(edge.evidence, '[]')) AS edges
