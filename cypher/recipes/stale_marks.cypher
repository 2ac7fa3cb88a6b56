// The nodes that people have marked stale. A mark is a record, so that it outlives its node.
MATCH (mark:LineageRecord) WHERE mark.key STARTS WITH 'mark\t'
MATCH (node:LineageNode {id: split(mark.key, '\t')[1]})
RETURN node.name AS node, mark.value AS mark
