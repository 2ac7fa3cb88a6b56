// Finds a node by its bare name. `_name` is the name, case-folded.
CREATE INDEX lineage_node_name IF NOT EXISTS
FOR (node:LineageNode) ON (node._name)
