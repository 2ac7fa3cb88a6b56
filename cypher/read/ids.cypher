// Every node of one kind. $prefix is, for example, 'dataset:'.
MATCH (node:LineageNode) WHERE node.id STARTS WITH $prefix
RETURN collect(node.id) AS ids
