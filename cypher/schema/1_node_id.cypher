// Every node of the graph has the label LineageNode beside its kind, and is found by its id.
CREATE CONSTRAINT lineage_node_id IF NOT EXISTS
FOR (node:LineageNode) REQUIRE node.id IS UNIQUE
