// The nodes whose case-folded name is $name.
MATCH (node:LineageNode {_name: $name})
RETURN collect(node.id) AS ids
