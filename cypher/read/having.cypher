// Those of $ids that match $where, such as {layer: ['silver', 'gold'], enabled: [true]}.
MATCH (node:LineageNode)
WHERE node.id IN $ids AND all(key IN keys($where) WHERE node[key] IN $where[key])
RETURN collect(node.id) AS ids
