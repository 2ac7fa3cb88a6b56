// How many nodes of one kind match $where. $prefix is, for example, 'dataset:'.
MATCH (node:LineageNode)
WHERE node.id STARTS WITH $prefix AND all(key IN keys($where) WHERE node[key] IN $where[key])
RETURN count(node) AS count
