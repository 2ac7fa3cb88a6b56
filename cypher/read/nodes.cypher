// The claims from which each of the nodes in $ids is merged.
MATCH (node:LineageNode) WHERE node.id IN $ids
RETURN collect([node.id, node._claims]) AS nodes
