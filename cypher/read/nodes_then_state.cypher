// nodes.cypher and then state.cypher, in one round trip, as most requests end with these two.
MATCH (node:LineageNode) WHERE node.id IN $ids
WITH collect([node.id, node._claims]) AS nodes
OPTIONAL MATCH (catalog:LineageCatalog {role: 'state'})
SET catalog.role = 'state'
RETURN nodes, catalog.format, coalesce(catalog.linker, 0), catalog.id, catalog.revision, catalog.commit
