// Each of $rows is [start id, type, end id].
UNWIND $rows AS row
MATCH (start:LineageNode {id: row[0]}), (end:LineageNode {id: row[2]})
WITH row, start, end
MATCH (start)-[edge]->(end) WHERE type(edge) = row[1]
DELETE edge
