// Each of $rows is [start id, type, end id, evidence as JSON].
UNWIND $rows AS row
MATCH (start:LineageNode {id: row[0]}), (end:LineageNode {id: row[2]})
CREATE (start)-[:$(row[1]) {evidence: row[3]}]->(end)
