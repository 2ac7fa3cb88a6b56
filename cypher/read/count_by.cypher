// How many nodes of one kind have each combination of the properties in $keys.
MATCH (node:LineageNode) WHERE node.id STARTS WITH $prefix
WITH [key IN $keys | node[key]] AS values, count(node) AS count
RETURN collect([values, count]) AS groups
