// $rows is as in add_edges.cypher.
UNWIND $rows AS group
UNWIND group[2] AS row
MATCH (start:LineageNode {id: row[0]}), (end:LineageNode {id: row[1]})
WITH group, row, start, end
MATCH (start)-[edge]->(end) WHERE type(edge) = group[0]
SET edge = group[1], edge.evidence = row[2]
