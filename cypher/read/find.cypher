// The first $limit nodes that match $where, of those whose ids lie between $low and $high.
MATCH (node:LineageNode)
WHERE $low < node.id < $high AND all(key IN keys($where) WHERE node[key] IN $where[key])
WITH node.id AS id ORDER BY id LIMIT $limit
RETURN collect(id) AS ids
