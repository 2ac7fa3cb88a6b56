// Each of $rows is [type, properties, edges], and each edge [start id, end id, evidence as JSON].
UNWIND $rows AS group
UNWIND group[2] AS row
MATCH (start:LineageNode {id: row[0]}), (end:LineageNode {id: row[1]})
CREATE (start)-[edge:$(group[0])]->(end)
SET edge = group[1], edge.evidence = row[2]
