// Removes the nodes whose ids are in $rows; our edges to them are gone already. A node to which
// someone else has attached a relationship leaves the catalog, but stays in the database.
MATCH (node:LineageNode) WHERE node.id IN $rows
CALL (node) { MATCH (node)<-[marks:MARKS]-(:LineageRecord) DELETE marks }
WITH node, EXISTS { (node)--() } AS attached
FOREACH (_ IN CASE WHEN attached THEN [1] ELSE [] END |
  REMOVE node:LineageNode SET node:LineageRetired)
FOREACH (_ IN CASE WHEN attached THEN [] ELSE [1] END | DELETE node)
