// Finds any part of a word. Unlike a full-text index, it has no query syntax to escape.
CREATE TEXT INDEX lineage_node_search IF NOT EXISTS
FOR (node:LineageNode) ON (node._search)
